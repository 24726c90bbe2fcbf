package account

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

type sshKey struct {
	GenerateKey   bool    `arg:"generate_ssh_key" default:"false" doc:"Give it an SSH key if it has none."`
	KeyType       string  `arg:"ssh_key_type" default:"rsa" doc:"The key's type."`
	KeyBits       int     `arg:"ssh_key_bits" doc:"The key's size, if not ssh-keygen's default."`
	KeyFile       string  `arg:"ssh_key_file,path" doc:"The key's file, from the home. By default .ssh/id_ and the type."`
	KeyComment    *string `arg:"ssh_key_comment" doc:"The key's comment. By default it names the host."`
	KeyPassphrase string  `arg:"ssh_key_passphrase,secret" doc:"The key's passphrase."`
}

type keyState struct {
	path  string
	taken bool // the private or the public file is there
}

func (k sshKey) readKey(host inspect.Reader, home string) keyState {
	if !k.GenerateKey {
		return keyState{}
	}
	path := cmp.Or(k.KeyFile, ".ssh/id_"+k.KeyType)
	if !filepath.IsAbs(path) {
		path = filepath.Join(home, path)
	}
	return keyState{path, inspect.Exists(host, path) || inspect.Exists(host, path+".pub")}
}

// generateKey has ssh-keygen write to the call's private folder: in the home, it would follow the user's links as root.
// It comes before any change to the account, since only ssh-keygen can tell a bad type or size.
func (k sshKey) generateKey(task *module.Task) (act.Action, error) {
	if strings.ContainsAny(k.KeyPassphrase, "\r\n") {
		return nil, fail.Errorf("ssh_key_passphrase cannot hold a line break.")
	}
	scratch, err := task.TempDir()
	hostname, _ := task.Host.Env().Hostname()
	keygen := process.Command("ssh-keygen", "-t", k.KeyType, when(k.KeyBits > 0, process.Option("-b", &k.KeyBits)),
		"-C", cmp.Or(k.KeyComment, new("ansible-generated on "+hostname)), "-f", scratch+"/key")
	// With no terminal and no display, it reads the passphrase from its input.
	return act.Run{Cmd: keygen.WithEnv("DISPLAY=", "SSH_ASKPASS_REQUIRE=never").WithStdin(strings.Repeat(k.KeyPassphrase+"\n", 2))}.Within(act.Scope{}), err
}

// installKey gives an account the key that generateKey made.
func (k sshKey) installKey(task *module.Task, account *inspect.User, path string) (act.Action, error) {
	scratch, err := task.TempDir()
	owned := fileattr.Attributes{Owner: new(strconv.FormatInt(account.UID, 10)), Group: new(strconv.FormatInt(account.GID, 10))}
	if link := inspect.StrayLink(task.Host, filepath.Dir(path)); link != "" {
		return nil, fail.Errorf("%s is a link to a folder that the link's owner does not own. Remove it, or give ssh_key_file the real path.", link)
	}
	var steps act.Steps
	if dir := filepath.Dir(path); !inspect.Present(task.Host, dir) {
		steps = append(steps, act.MakeFolder{Path: dir, Attributes: owned, Private: true})
	}
	for _, half := range []struct {
		ending string
		perm   uint32
	}{{"", 0o600}, {".pub", 0o644}} {
		write := act.WriteFile{Found: act.Found{Path: path + half.ending}, Content: inspect.Payload(task.Host, scratch+"/key"+half.ending, 0)}
		write.Attributes = owned
		write.Mode = int64(half.perm &^ task.Host.Env().Umask())
		steps = append(steps, write)
	}
	return steps, err
}

func (k sshKey) reportKey(task *module.Task, key keyState) {
	if !k.GenerateKey {
		return
	}
	out, _ := task.Host.Query(process.Command("ssh-keygen", "-l", "-f", key.path))
	task.Return("ssh_fingerprint", strings.TrimSpace(cmp.Or(out.Stdout, out.Stderr)), "ssh_key_file", key.path, "ssh_public_key", nil)
	if public, err := task.Host.ReadFile(key.path + ".pub"); err == nil {
		task.Return("ssh_public_key", strings.TrimSpace(public))
	}
}
