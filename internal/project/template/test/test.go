// Package test holds Ansible's tests: the names that follow "is" in a template.
package test

import (
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/secret/vault"
)

// Libraries returns new tables of the tests.
func Libraries() []jinja.Library {
	l := jinja.Tests()
	for _, add := range []func(jinja.Library){addResults, addText, addData, addFiles} {
		add(l)
	}
	l.Add("version|version_compare(value, version, operator='eq', strict=None, version_type=None)", 0, compareVersions)
	return []jinja.Library{l}
}

func addResults(l jinja.Library) {
	add := func(names string, f func(c jinja.Call, get func(key string) bool) bool) {
		l.Add(names+"(result)", jinja.Lazy, func(c jinja.Call) any {
			if !plugin.IsDict(c.Args[0]) {
				name, _, _ := strings.Cut(names, "|")
				jinja.Failf("The '%s' test expects a dictionary", name)
			}
			return f(c, func(key string) bool { return c.Truth(c.Force(c.Dict(c.Args[0]).At(key))) })
		})
	}
	for _, t := range []struct {
		names, key string
		want       bool
	}{
		{"failed|failure", "failed", true}, {"succeeded|success|successful", "failed", false},
		{"unreachable", "unreachable", true}, {"reachable", "unreachable", false}, {"skipped|skip", "skipped", true},
	} {
		add(t.names, func(_ jinja.Call, get func(string) bool) bool { return get(t.key) == t.want })
	}
	add("timedout", func(c jinja.Call, get func(string) bool) bool {
		return get("timedout") && c.Truth(c.Dict(c.Item(c.Args[0], "timedout")).At("period"))
	})
	add("changed|change", func(c jinja.Call, get func(string) bool) bool {
		result := c.Dict(c.Args[0])
		if result.Has("changed") {
			return get("changed")
		}
		return slices.ContainsFunc(value.Items(c.Plain(result.At("results"))), func(item any) bool {
			d, _ := item.(*value.Dict)
			return value.Truth(d.At("changed"))
		})
	})
	for _, key := range []string{"started", "finished"} {
		add(key, func(c jinja.Call, get func(string) bool) bool {
			if c.Contains(c.Args[0], key) {
				return get(key)
			}
			plugin.Warnf(c.State, "The '%s' test expects an async task, but a non-async task was tested", key)
			return true
		})
	}
}

func addText(l jinja.Library) {
	matches := func(c jinja.Call, how any) any {
		re := plugin.Regexp(c.String(1), c.Bool(2), c.Bool(3))
		find := re.Search
		switch how {
		case "search":
		case "match":
			find = re.Match
		case "fullmatch":
			find = re.FullMatch
		default:
			jinja.Failf("Invalid match_type specified. Expected one of: search, match, fullmatch.")
		}
		if data, ok := c.Args[0].(value.Bytes); ok {
			c.Args[0] = string(data)
		}
		return jinja.Must(find(c.Show(0))) != nil
	}
	const params = "(value, pattern='', ignorecase=False, multiline=False"
	l.Add("regex"+params+", match_type='search')", 0, func(c jinja.Call) any { return matches(c, c.Args[4]) })
	l.Add("match"+params+")", 0, func(c jinja.Call) any { return matches(c, "match") })
	l.Add("search"+params+")", 0, func(c jinja.Call) any { return matches(c, "search") })
	for name, fits := range map[string]func(parts *value.Dict) bool{
		"uri": func(*value.Dict) bool { return true },
		"url": func(parts *value.Dict) bool { return parts.At("netloc") != "" || parts.At("scheme") == "file" },
		"urn": func(parts *value.Dict) bool { return parts.At("scheme") == "urn" },
	} {
		l.Add(name+"(value, schemes=None)", 0, func(c jinja.Call) any {
			var parts *value.Dict
			return jinja.Try(func() { parts = plugin.SplitURL(c.String(0)) }) == nil && fits(parts) &&
				(!c.Bool(1) || c.Contains(c.Args[1], parts.At("scheme")))
		})
	}
	l.Add("vault_encrypted(value)", jinja.Raw, func(c jinja.Call) any { return c.Vault(c.Args[0]) != nil })
}

func addData(l jinja.Library) {
	for name, want := range map[string]bool{"truthy": true, "falsy": false} {
		l.Add(name+"(value, convert_bool=False)", jinja.Lazy, func(c jinja.Call) any {
			if truth, ok := value.Bool(c.Args[0]); ok && c.Bool(1) {
				return truth == want
			}
			return c.Bool(0) == want
		})
	}
	l.Add("any(values)", jinja.Lazy, func(c jinja.Call) any { return slices.ContainsFunc(c.List(0), c.Truth) })
	l.Add("all(values)", jinja.Lazy, func(c jinja.Call) any {
		return !slices.ContainsFunc(c.List(0), func(item any) bool { return !c.Truth(item) })
	})
	l.Add("contains(seq, value)", jinja.Lazy, func(c jinja.Call) any { return c.Contains(c.Args[0], c.Args[1]) })
	l.Add("subset|issubset(a, b)", 0, func(c jinja.Call) any { return isSubset(c.List(0), c.List(1)) })
	l.Add("superset|issuperset(a, b)", 0, func(c jinja.Call) any { return isSubset(c.List(1), c.List(0)) })
	l.Add("nan|isnan(x)", 0, func(c jinja.Call) any { return jinja.IsNumber(c.Args[0]) && math.IsNaN(c.Float(0)) })
}

func isSubset(part, whole []any) bool {
	var set jinja.Set
	for _, item := range whole {
		set.Add(item)
	}
	return !slices.ContainsFunc(part, set.Add)
}

func addFiles(l jinja.Library) {
	l.Add("abs|is_abs(path)", 0, func(c jinja.Call) any { return path.IsAbs(c.String(0)) })
	add := func(names string, stat func(string) (os.FileInfo, error), holds func(path string, info os.FileInfo) bool) {
		l.Add(names+"(path)", jinja.Impure, func(c jinja.Call) any {
			info, err := stat(plugin.Vet(c.State, c.String(0)))
			return err == nil && holds(c.String(0), info)
		})
	}
	always := func(string, os.FileInfo) bool { return true }
	add("exists", os.Stat, always)
	add("link_exists", os.Lstat, always)
	add("directory|is_dir", os.Stat, func(_ string, info os.FileInfo) bool { return info.IsDir() })
	add("file|is_file", os.Stat, func(_ string, info os.FileInfo) bool { return info.Mode().IsRegular() })
	add("link|is_link", os.Lstat, func(_ string, info os.FileInfo) bool { return info.Mode()&os.ModeSymlink != 0 })
	add("mount|is_mount", os.Lstat, isMount)
	l.Add("same_file|is_same_file(a, b)", jinja.Impure, func(c jinja.Call) any {
		return os.SameFile(jinja.Must(os.Stat(c.String(0))), jinja.Must(os.Stat(c.String(1))))
	})
	l.Add("vaulted_file(path)", jinja.Impure, func(c jinja.Call) any {
		return jinja.Must(os.Stat(c.String(0))).Mode()&os.ModeNamedPipe == 0 && vault.IsEncrypted(jinja.Must(os.ReadFile(c.String(0))))
	})
}

func isMount(path string, info os.FileInfo) bool {
	parent, err := os.Stat(path + string(filepath.Separator) + "..")
	return err == nil && info.IsDir() &&
		(os.SameFile(info, parent) || info.Sys().(*syscall.Stat_t).Dev != parent.Sys().(*syscall.Stat_t).Dev)
}
