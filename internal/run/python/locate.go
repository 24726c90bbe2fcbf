package python

import (
	"bufio"
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
)

// Interpreter returns the Python in which ansible-core should be: the one that the settings name, else the one behind
// Ansible's own commands on PATH, else python3. It starts nothing.
func (b *Bridge) Interpreter() string { return b.workers.interpreter() }

func locate(cfg *config.Config) string {
	if named := config.Python.In(cfg); named != "" {
		path, _ := exec.LookPath(named)
		return cmp.Or(path, named)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if python := behind(filepath.Join(dir, "ansible-playbook")); python != "" {
			return python
		}
	}
	if python, err := exec.LookPath("python3"); err == nil {
		return python
	}
	return "/usr/bin/python3"
}

// behind returns the interpreter of a script, or "" for anything else, such as a link to muster.
func behind(command string) string {
	f, err := os.Open(command)
	if err != nil {
		return ""
	}
	defer f.Close()
	first, _ := bufio.NewReader(f).ReadSlice('\n') // a binary's first line may not fit, and is of no use
	words := shebang(first)
	if len(words) == 0 {
		return ""
	}
	if strings.HasPrefix(filepath.Base(words[0]), "python") {
		return words[0]
	}
	// A wrapper in shell, as pip writes for a long path and pyenv for all, has its Python beside it.
	resolved, _ := filepath.EvalSymlinks(command)
	python, _ := exec.LookPath(filepath.Join(filepath.Dir(resolved), "python3"))
	return python
}

// shebang returns the words of a script's first line, if that names an interpreter.
func shebang(content []byte) []string {
	line, _, _ := strings.Cut(string(content[:min(len(content), 4096)]), "\n")
	if line, ok := strings.CutPrefix(line, "#!"); ok {
		return strings.Fields(line)
	}
	return nil
}

// PackageFolders returns where the interpreter has its packages, in the order in which it looks. It starts nothing.
func PackageFolders(cfg *config.Config) (dirs []string) {
	prefix := filepath.Dir(filepath.Dir(locate(cfg)))
	system := func(prefix string) []string {
		return []string{userfile.Expand("~/.local", cfg.LookupEnv), prefix + "/local", prefix}
	}
	prefixes := system(prefix)
	if text, err := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg")); err == nil {
		venv := map[string]string{}
		for line := range strings.Lines(string(text)) {
			key, setting, _ := strings.Cut(line, "=")
			venv[strings.TrimSpace(key)] = strings.TrimSpace(setting)
		}
		if prefixes = []string{prefix}; strings.EqualFold(venv["include-system-site-packages"], "true") {
			prefixes = append(prefixes, system(filepath.Dir(venv["home"]))...)
		}
	}
	for _, prefix := range prefixes {
		sites, _ := filepath.Glob(prefix + "/lib/python3*/*-packages") // it fails only on a bad pattern
		for _, site := range sites {
			dirs = append(append(dirs, site), addedTo(site)...)
		}
	}
	return dirs
}

// addedTo returns the folders that the .pth files of a folder of packages name, as those of editable installs do.
func addedTo(site string) (dirs []string) {
	files, _ := fs.Glob(os.DirFS(site), "*.pth")
	for _, file := range files {
		text, _ := os.ReadFile(filepath.Join(site, file)) // Python passes over it too
		for line := range strings.Lines(string(text)) {
			switch line = strings.TrimSpace(line); {
			case line == "" || line[0] == '#' || strings.HasPrefix(line, "import "):
			case filepath.IsAbs(line):
				dirs = append(dirs, line)
			default:
				dirs = append(dirs, filepath.Join(site, line))
			}
		}
	}
	return dirs
}
