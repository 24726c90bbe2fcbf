package facts

import (
	"bytes"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
)

type interpreter struct {
	path, version, kind string
	ssl                 bool
}

func python(h *host, s *sheet) {
	p := h.python()
	if p == nil {
		return
	}
	parts := append(strings.SplitN(p.version, ".", 3), "", "")
	suffix := strings.TrimLeft(parts[2], "0123456789") // a final release has none
	major, minor, micro := integer(parts[0]), integer(parts[1]), integer(strings.TrimSuffix(parts[2], suffix))
	level, serial := "final", int64(0)
	for mark, name := range map[string]string{"a": "alpha", "b": "beta", "rc": "candidate"} {
		if rest, ok := strings.CutPrefix(suffix, mark); ok {
			level, serial = name, integer(strings.TrimSuffix(rest, "+"))
		}
	}
	s.Set("python", value.DictOf(
		"version", value.DictOf("major", major, "minor", minor, "micro", micro, "releaselevel", level, "serial", serial),
		"version_info", []any{major, minor, micro, level, serial},
		"executable", p.path, "has_sslcontext", p.ssl, "type", p.kind))
}

// findPython describes the interpreter that Ansible would use, or returns nil.
func (h *host) findPython() *interpreter {
	for _, name := range h.interpreters {
		if path := inspect.Which(h.reader, name); path != "" {
			if p := h.inspectPython(path); p != nil {
				return p
			}
			if p := h.askPython(path); p != nil {
				return p
			}
		}
	}
	return nil
}

// inspectPython finds the version among the strings of a CPython, or of the library that it is a front for.
func (h *host) inspectPython(path string) *interpreter {
	binary := inspect.RealPath(h.reader, path)
	name, prefix := filepath.Base(binary), filepath.Dir(filepath.Dir(binary))
	if !strings.HasPrefix(name, "python3.") {
		return nil
	}
	for _, file := range []string{binary, prefix + "/lib64/lib" + name + ".so.1.0", prefix + "/lib/lib" + name + ".so.1.0"} {
		if version := h.versionIn(file, strings.TrimPrefix(name, "python")+"."); version != "" {
			ssl := h.reader.Access(prefix+"/lib/"+name+"/ssl.py", 0) == nil || h.reader.Access(prefix+"/lib64/"+name+"/ssl.py", 0) == nil
			return &interpreter{path, version, "cpython", ssl}
		}
	}
	return nil
}

// versionIn returns the first C string in a program that is series and a number.
func (h *host) versionIn(file, series string) string {
	f, err := h.reader.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	const longest = 24
	buffer := make([]byte, 64<<10)
	for at := int64(0); ; at += int64(len(buffer) - longest) {
		n, err := f.ReadAt(buffer, at)
		for rest := buffer[:n]; ; {
			i := bytes.Index(rest, []byte(series))
			if i < 0 {
				break
			}
			whole := i > 0 && rest[i-1] == 0
			rest = rest[i+len(series):]
			if micro, _, ended := bytes.Cut(rest, []byte{0}); whole && ended && len(micro) > 0 && len(bytes.Trim(micro, "0123456789abrc+")) == 0 {
				return series + string(micro)
			}
		}
		if err != nil {
			return ""
		}
	}
}

// askPython is for wrappers such as pyenv's, and for other implementations.
func (h *host) askPython(path string) *interpreter {
	out, ok := h.ask(path, "-ISc", `import sys, importlib.util as u
print(sys.executable, sys.version.split()[0], sys.implementation.name, bool(u.find_spec("_ssl")), sep="\n")`)
	if lines := strings.Split(out, "\n"); ok && len(lines) == 4 {
		return &interpreter{lines[0], lines[1], lines[2], lines[3] == "True"}
	}
	return nil
}
