package facts

import (
	"cmp"
	"fmt"
	"io/fs"
	"strings"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/ini"
	"github.com/muster/muster/internal/lang/value"
)

// local reads facts.d. A file that is broken becomes a warning, and its fact holds the same words.
func local(h *host, s *sheet) {
	found := &value.Dict{}
	for _, file := range h.list(h.factPath) {
		name, ok := strings.CutSuffix(file, ".fact")
		if !ok || strings.HasPrefix(file, ".") {
			continue
		}
		v, err := h.localFact(h.root + h.factPath + "/" + file)
		if err != nil {
			s.warnf("%v", err)
			v = err.Error()
		}
		found.Set(name, v)
	}
	s.Set("local", found)
}

func (h *host) localFact(path string) (any, error) {
	inode, err := h.reader.Stat(path)
	if inode == nil {
		return nil, fail.Errorf("Could not stat fact (%s): %v", path, cmp.Or(err, fs.ErrNotExist))
	}
	var text string
	if inode.Perm()&0o100 == 0 {
		text = h.text(strings.TrimPrefix(path, h.root))
	} else {
		out, err := h.reader.Query(process.Cmd{Argv: []string{path}, AsWritten: true, InTurn: true})
		if err != nil {
			return nil, fail.Errorf("Could not execute fact script (%s): %v", path, err)
		}
		if out.Code != 0 {
			return nil, fail.Errorf("Failure executing fact script (%s), rc: %d, err: %s", path, out.Code, out.Stderr)
		}
		text = out.Stdout
	}
	text = strings.TrimPrefix(text, "\ufeff")
	if v, err := value.ParseJSON(text); err == nil {
		return v, nil
	}
	file, err := ini.Parse(text, "")
	if err != nil {
		return nil, fmt.Errorf("error loading facts as JSON or ini - please check content: %s", path)
	}
	sections, err := sectionsOf(file)
	if err != nil {
		return nil, fmt.Errorf("error loading facts as ini - please check content: %s (%w)", path, err)
	}
	return sections, nil
}

func sectionsOf(file ini.File) (*value.Dict, error) {
	sections := &value.Dict{}
	for _, section := range file {
		if section.Name == ini.Defaults {
			continue
		}
		written, options := &value.Dict{}, &value.Dict{}
		for _, e := range file.Options(section.Name) {
			written.Set(e.Key, e.Value)
		}
		for key, text := range written.All() {
			filled, err := ini.Dialect{}.Interpolate(value.Str(text), written)
			if err != nil {
				return nil, err
			}
			options.Set(key, filled)
		}
		sections.Set(section.Name, options)
	}
	return sections, nil
}

func facter(h *host, s *sheet) {
	program := cmp.Or(inspect.Which(h.reader, "facter"), inspect.Which(h.reader, "/opt/puppetlabs/bin/facter"))
	if !h.foreignFacts(s, program, "--puppet", "--json") {
		h.foreignFacts(s, program, "--json")
	}
}

func ohai(h *host, s *sheet) { h.foreignFacts(s, inspect.Which(h.reader, "ohai")) }

// foreignFacts adds the JSON object that another tool prints.
func (h *host) foreignFacts(s *sheet, program string, args ...any) bool {
	if program == "" {
		return false
	}
	out, err := process.Succeeded(h.reader.Query(process.Command(program, args...)))
	parsed, _ := value.ParseJSON(out)
	found, ok := parsed.(*value.Dict)
	s.Update(found)
	return ok && err == nil
}
