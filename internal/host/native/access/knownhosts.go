// Package access holds the modules that say who is trusted and who may get in: known_hosts, authorized_key and acl.
package access

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
)

// Modules lists the package's modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewResource[knownHosts]("known_hosts", "Keep a server's ssh key in a known_hosts file, or out of it.").WithReadAhead(),
		module.NewResource[authorizedKey]("ansible.posix.authorized_key", "Keep ssh keys in a user's authorized_keys file, or out of it.").WithReadAhead(),
		module.NewResource[acl]("ansible.posix.acl", "Set, remove or list the entries of a POSIX access control list.").WithReadAhead(),
	}
}

type knownHosts struct {
	Name     string  `arg:"name,required" aliases:"host" doc:"The server's name, as [name]:port where the port is not 22."`
	Key      *string `arg:"key" doc:"Its line in the file: the names, the key's type and the key. With state absent and no key, all of its keys go."`
	Path     string  `arg:"path,path" default:"~/.ssh/known_hosts" doc:"The file."`
	HashHost bool    `arg:"hash_host" default:"false" doc:"Write the name hashed."`
	State    string  `arg:"state" choices:"absent,present" default:"present" doc:"Whether the key should be there."`
}

// hostKey is one line of a known_hosts file.
type hostKey struct{ marker, hosts, kind, key string }

func parseHostKey(line string) (k hostKey, ok bool) {
	f := strings.Fields(line)
	if len(f) > 0 && f[0][0] == '@' {
		k.marker, f = f[0], f[1:]
	}
	if len(f) < 3 || f[0][0] == '#' {
		return k, false
	}
	k.hosts, k.kind, k.key = f[0], f[1], f[2]
	return k, true
}

func (k hostKey) hashed() bool { return strings.HasPrefix(k.hosts, "|1|") }

func hashName(name string, salt []byte) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return "|1|" + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// covers reports whether ssh would use the line for a name.
func (k hostKey) covers(name string) (covered bool) {
	if k.hashed() {
		salt, _ := base64.StdEncoding.DecodeString(strings.Split(k.hosts, "|")[2]) // a bad salt matches nothing
		return hashName(name, salt) == k.hosts
	}
	for pattern := range strings.SplitSeq(strings.ToLower(k.hosts), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if glob.Match(strings.ReplaceAll(pattern, "[", "[[]"), name) {
			if covered = true; negated {
				return false
			}
		}
	}
	return covered
}

// hostsFile is a known_hosts file, with the text that it should have.
type hostsFile struct {
	*module.File
	wanted string
}

func (h knownHosts) Read(task *module.Task) (f hostsFile, err error) {
	var options act.FileOptions
	if h.Key == nil || *h.Key == "" {
		options.Mode = "a-xst,go-w" // what ssh-keygen -R leaves, with which Ansible removes all of a server's keys
	}
	if f.File, err = task.TextFile(h.Path, options); err == nil {
		f.wanted, err = h.rewrite(f.Text)
	}
	if err == nil && f.Path != h.Path { // the folder is often a user's, who could have root write anywhere through a link
		if f.File, err = task.LinkTo(f.File, h.Path); err == nil {
			task.DependOn(f.File)
		}
	}
	return f, err
}

func (knownHosts) Compare(f hostsFile) ([]module.Difference, error) {
	if f.wanted == f.Text {
		return nil, nil
	}
	return f.CompareText(f.wanted)
}

func (h knownHosts) rewrite(text string) (string, error) {
	name, lines := strings.ToLower(h.Name), slices.Collect(strings.Lines(text))
	given := *cmp.Or(h.Key, new(""))
	switch {
	case name == "":
		return "", fail.Errorf("name is empty. Give the server's name.")
	case given == "" && h.State == "present":
		return "", fail.Errorf("No key specified when adding a host")
	case strings.ContainsAny(name, ", \t\n"):
		return "", fail.Errorf("Comma separated list of names is not supported. Please pass a single name to lookup in the known_hosts file.")
	case given == "":
		lines = slices.DeleteFunc(lines, func(line string) bool {
			k, ok := parseHostKey(line)
			return ok && k.marker == "" && k.covers(name)
		})
	}
	// The output of ssh-keyscan, with several keys and with comments, is taken key by key.
	var wanted []hostKey
	for line := range strings.Lines(given) {
		if k, ok := parseHostKey(line); ok {
			wanted = append(wanted, k)
		}
	}
	named := slices.ContainsFunc(wanted, func(k hostKey) bool { return k.covers(name) })
	if !named && h.HashHost && len(wanted) == 1 { // the hash stands for name, whatever name the key came with
		given, wanted[0].hosts = strings.Replace(given, wanted[0].hosts+" ", name+" ", 1), name
	} else if given != "" && !named {
		return "", fail.Errorf("Host parameter does not match hashed host field in supplied key").With("rc", 1)
	}
	for line := range strings.Lines(given) {
		lines = h.settle(lines, strings.TrimSpace(line), wanted)
	}
	return strings.Join(lines, ""), nil
}

// settle adds or removes one of the wanted keys. A new key takes the place of the server's first of its type.
func (h knownHosts) settle(lines []string, line string, wanted []hostKey) []string {
	name := strings.ToLower(h.Name)
	want, ok := parseHostKey(line)
	if !ok {
		return lines
	}
	hashing := h.HashHost && want.covers(name)
	same := func(line string) bool {
		k, _ := parseHostKey(line)
		if k.covers(name) && (h.State == "absent" || k.hashed() && (hashing || want.hashed())) {
			k.hosts = want.hosts
		} else if hashing {
			return false
		}
		return k == want
	}
	if h.State == "absent" {
		return slices.DeleteFunc(lines, same)
	}
	old := slices.IndexFunc(lines, func(line string) bool {
		k, ok := parseHostKey(line)
		another := slices.ContainsFunc(wanted, func(w hostKey) bool { return w != want && w.key == k.key })
		return ok && k.marker == "" && want.marker == "" && k.kind == want.kind && k.covers(name) && want.covers(name) && !another
	})
	if there := slices.IndexFunc(lines, same); there >= 0 && (old < 0 || there <= old) {
		return lines
	}
	if old >= 0 {
		lines = slices.Delete(lines, old, old+1)
	}
	if hashing {
		salt := make([]byte, sha1.Size)
		rand.Read(salt)
		line = strings.Replace(line, want.hosts, hashName(name, salt), 1)
	}
	return appendLine(lines, line)
}

// appendLine ends the new line as the last one that has an end does.
func appendLine(lines []string, line string) []string {
	newline := "\n"
	for _, above := range lines[max(len(lines)-2, 0):] {
		if strings.HasSuffix(above, "\n") {
			newline = module.Either(strings.HasSuffix(above, "\r\n"), "\r\n", "\n")
		}
	}
	if last := len(lines) - 1; last >= 0 && !strings.HasSuffix(lines[last], "\n") {
		lines[last] += newline
	}
	return append(lines, line+newline)
}

func (h knownHosts) Report(r *module.Report[hostsFile]) {
	r.Return("name", h.Name, "key", h.Key, "path", h.Path, "hash_host", h.HashHost, "state", h.State)
	r.Return("diff", module.TextDiff(h.Path, r.Before.Text, r.Before.wanted)())
	r.ReturnFile(h.Path)
}
