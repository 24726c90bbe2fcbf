package inventory

import (
	"bytes"
	"errors"
	"os/exec"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

// ScriptProfile names the JSON dialect of inventory scripts, in which every string is trusted unless it is marked.
const ScriptProfile = "inventory_legacy"

// script is a program that prints an inventory as JSON.
type script struct {
	*Builder
	path   string
	stderr string // of the last call
	named  []*Host
}

func (b *Builder) readScript(s source) error {
	if s.info == nil || !s.info.Mode().IsRegular() || s.info.Mode()&0o111 == 0 {
		return errNotMine
	}
	program := &script{Builder: b, path: s.name}
	err := program.read()
	if err != nil && program.stderr != "" {
		return diag.Locate(err, diag.Inventory, diag.Pos{}).WithHint("Standard error from inventory script:\n" + program.stderr)
	}
	return err
}

func (s *script) run(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(s.inv.opts.Context, s.path, args...)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second // a daemon that the script started may hold its output open
	out, err := cmd.Output()
	s.stderr = strings.TrimSpace(stderr.String())
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case exited:
		return "", failf(diag.Pos{}, "Inventory script returned non-zero exit code %d.", exit.ExitCode())
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", failf(diag.Pos{}, "Failed to execute inventory script command: %w", err)
	case !utf8.Valid(out):
		return "", failf(diag.Pos{}, "Inventory script result contained characters that cannot be interpreted as UTF-8.")
	}
	if s.stderr != "" && config.ScriptAlwaysShowStderr.In(s.inv.opts.Config) {
		s.warnf(diag.Pos{}, "%s: %s", s.path, s.stderr)
	}
	return string(out), nil
}

func (s *script) trust(v any) any {
	return s.inv.opts.Files.Options(s.path).Adopt(v, diag.Pos{File: s.path})
}

func (s *script) read() error {
	out, err := s.run("--list")
	if err != nil {
		return err
	}
	listing, err := decodeListing(out)
	if err != nil {
		return err
	}
	s.trust(listing)
	hostvars, hasHostvars := listing.Dict("_meta").Get("hostvars")
	byHost, ok := hostvars.(*value.Dict)
	if hasHostvars && !ok {
		return errWrongType("_meta.hostvars", hostvars, "dict")
	}
	for name, group := range listing.All() {
		if name != "_meta" {
			if err := s.readGroup(name, group); err != nil {
				return err
			}
		}
	}
	for _, host := range s.distinct(s.named) {
		found := byHost.At(host.Name)
		if !hasHostvars {
			if found, err = s.askAbout(host.Name); err != nil {
				return err
			}
		}
		vars, ok := found.(*value.Dict)
		if !ok && found != nil {
			return errNotVariables(found)
		}
		s.SetHostVars(host, vars)
	}
	return nil
}

func errWrongType(path string, v any, want string) error {
	return failf(diag.Pos{}, "Value contains '%s' which is '%s' instead of '%s'.", path, value.TypeName(v), want)
}

func decodeListing(out string) (*value.Dict, error) {
	undecodable := func(err error) error {
		return failf(diag.Pos{}, "Unable to get JSON decoder for inventory script result: %w", err)
	}
	data, err := value.ParseJSON(out)
	if err != nil {
		return nil, undecodable(failf(diag.Pos{}, "Value could not be parsed as JSON: %w", err))
	}
	listing, ok := data.(*value.Dict)
	if !ok {
		return nil, undecodable(failf(diag.Pos{}, "Value is '%s' instead of 'dict'.", value.TypeName(data)))
	}
	if meta, found := listing.Get("_meta"); found && listing.Dict("_meta") == nil {
		return nil, undecodable(errWrongType("_meta", meta, "dict"))
	}
	if listing.Has("__ansible_vault") {
		return nil, failf(diag.Pos{}, "Inventory script result could not be parsed as JSON: only a variable can be encrypted.")
	}
	profile, found := listing.Dict("_meta").Get("profile")
	switch name, isText := profile.(string); {
	case !found || name == ScriptProfile:
		return listing, nil
	case !isText:
		return nil, undecodable(errWrongType("_meta.profile", profile, "str"))
	case strings.HasPrefix(name, "inventory_"):
		return nil, undecodable(failf(diag.Pos{}, "Unknown profile name '%s'.", name))
	default:
		return nil, undecodable(failf(diag.Pos{}, "Non-inventory profile '%s' is not allowed.", name))
	}
}

// askAbout gets one host's variables from a script that does not list them all at once.
func (s *script) askAbout(host string) (any, error) {
	out, err := s.run("--host", host)
	if err != nil || strings.TrimSpace(out) == "" {
		return nil, err
	}
	vars, err := value.ParseJSON(out)
	if err != nil {
		return nil, failf(diag.Pos{}, "Inventory script result for host '%s' could not be parsed as JSON: %w", host, err)
	}
	return s.trust(vars), nil
}

// sections brings the short forms of a group into the long one.
func (s *script) sections(name string, data any) *value.Dict {
	sections, ok := data.(*value.Dict)
	switch _, isList := data.(*value.List); {
	case !ok && !isList:
		s.inv.opts.Warn.Deprecatef(diag.Pos{}, "Group '%s' was converted to 'dict' from '%s'.", name, value.TypeName(data))
		fallthrough
	case !ok:
		return value.DictOf("hosts", data)
	case sections.Len() > 0 && !sections.Has("hosts") && !sections.Has("vars") && !sections.Has("children"):
		s.inv.opts.Warn.Deprecatef(diag.Pos{}, "Treating malformed group '%s' as the sole host of that group.", name)
		return value.DictOf("hosts", []string{name}, "vars", sections)
	}
	return sections
}

func (s *script) readGroup(name string, data any) error {
	group, err := s.AddGroup(name)
	if err != nil {
		return err
	}
	sections := s.sections(name, data)
	for _, expected := range [][2]string{{"hosts", "list"}, {"vars", "dict"}} {
		if v, found := sections.Get(expected[0]); found && value.TypeName(v) != expected[1] {
			return errWrongType(name+"."+expected[0], v, expected[1])
		}
	}
	for _, hostName := range value.Strings(sections.At("hosts")) {
		host, err := s.AddHost(hostName, 0)
		if err != nil {
			return err
		}
		s.Join(group, host)
		s.named = append(s.named, host)
	}
	children := sections.At("children")
	if mapping, ok := children.(*value.Dict); ok {
		children = mapping.Keys()
	}
	for _, childName := range value.Strings(children) {
		child, err := s.AddGroup(childName)
		if err == nil {
			err = s.Nest(group, child)
		}
		if err != nil {
			return err
		}
	}
	s.SetGroupVars(group, sections.Dict("vars"))
	return nil
}
