package filter

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/project/userfile"
)

func addPaths(l jinja.Library) {
	for name, f := range map[string]func(string) any{
		"basename":       func(p string) any { return p[strings.LastIndex(p, "/")+1:] },
		"dirname":        func(p string) any { return dirname(p, "/") },
		"normpath":       func(p string) any { return normpath(p) },
		"splitext":       splitext,
		"win_basename":   func(p string) any { return p[max(len(drive(p)), strings.LastIndexAny(p, `\/`)+1):] },
		"win_dirname":    func(p string) any { return drive(p) + dirname(p[len(drive(p)):], `\/`) },
		"win_splitdrive": func(p string) any { return value.Tuple{drive(p), p[len(drive(p)):]} },
	} {
		l.Add(name+"(path)", 0, func(c jinja.Call) any { return f(c.String(0)) })
	}
	l.Add("expanduser(path)", jinja.Impure, func(c jinja.Call) any {
		if !strings.HasPrefix(c.String(0), "~") {
			return c.Args[0]
		}
		if name, _, _ := strings.Cut(c.String(0), "/"); name == "~" {
			jinja.Check(plugin.Of(c.State).Config.CheckVariable("HOME"))
		}
		return pathexpand.Tilde(c.String(0), plugin.Of(c.State).Config.LookupEnv, userfile.HomeOf)
	})
	l.Add("expandvars(path)", jinja.Impure, func(c jinja.Call) any {
		return pathexpand.Variables(c.String(0), func(name string) (string, bool) { return plugin.LookupEnv(c.State, name) })
	})
	l.Add("realpath(path)", jinja.Impure, func(c jinja.Call) any { return pathexpand.RealHere(c.String(0)) })
	l.Add("relpath(path, start='.')", jinja.Impure, func(c jinja.Call) any {
		if c.String(0) == "" {
			jinja.Failf("no path specified")
		}
		return jinja.Must(filepath.Rel(jinja.Must(filepath.Abs(c.StringOr(1, "."))), jinja.Must(filepath.Abs(c.String(0)))))
	})
	l.Add("path_join(paths)", 0, pathJoin)
	l.Add("commonpath(paths)", 0, commonPath)
	l.Add("fileglob(pathname)", jinja.Impure, func(c jinja.Call) any { return value.ListOf(plugin.GlobFiles(c.State, c.String(0))) })
}

func dirname(p, separators string) string {
	head := p[:strings.LastIndexAny(p, separators)+1]
	return cmp.Or(strings.TrimRight(head, separators), head)
}

// normpath keeps exactly two leading slashes, as POSIX asks.
func normpath(p string) string {
	if len(p)-len(strings.TrimLeft(p, "/")) == 2 {
		return "/" + path.Clean(p)
	}
	return path.Clean(p)
}

func splitext(p string) any {
	extension := path.Ext(strings.TrimLeft(p[strings.LastIndex(p, "/")+1:], "."))
	return value.Tuple{strings.TrimSuffix(p, extension), extension}
}

// drive returns the letter or the share with which a Windows path starts.
func drive(p string) string {
	return plugin.Groups(`(?s)([\\/]{2}[^\\/]*(?:[\\/][^\\/]*)?|.:|).*`, p)[0]
}

func joinPath(head, tail string) string {
	switch {
	case strings.HasPrefix(tail, "/"):
		return tail
	case head == "" || strings.HasSuffix(head, "/"):
		return head + tail
	}
	return head + "/" + tail
}

func pathJoin(c jinja.Call) any {
	if _, ok := c.Args[0].(string); !ok && !plugin.IsList(c.Args[0]) {
		jinja.Failf("|path_join expects string or sequence, got %s instead.", jinja.TypeName(c.Args[0]))
	}
	joined := ""
	for _, part := range value.Items(c.Args[0]) {
		joined = joinPath(joined, jinja.AsString(part))
	}
	return joined
}

func commonPath(c jinja.Call) any {
	if !plugin.IsList(c.Args[0]) || !c.Bool(0) {
		jinja.Failf("|commonpath expects a sequence of paths, got %s instead.", value.Repr(c.Args[0]))
	}
	paths := jinja.Map(c.List(0), jinja.AsString)
	var common []string
	for i, p := range paths {
		if path.IsAbs(p) != path.IsAbs(paths[0]) {
			jinja.Failf("Can't mix absolute and relative paths")
		}
		parts := slices.DeleteFunc(strings.Split(p, "/"), func(part string) bool { return part == "" || part == "." })
		shared := 0
		for shared < len(parts) && (i == 0 || shared < len(common) && common[shared] == parts[shared]) {
			shared++
		}
		common = parts[:shared]
	}
	if path.IsAbs(paths[0]) {
		return "/" + strings.Join(common, "/")
	}
	return strings.Join(common, "/")
}
