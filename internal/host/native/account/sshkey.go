package account

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/host/module"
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

func (k sshKey) readKey(home string) keyState {
	if !k.GenerateKey {
		return keyState{}
	}
	path := cmp.Or(k.KeyFile, ".ssh/id_"+k.KeyType)
	if !filepath.IsAbs(path) {
		path = filepath.Join(home, path)
	}
	_, private := os.Stat(path)
	_, public := os.Stat(path + ".pub")
	return keyState{path, private == nil || public == nil}
}

// generateKey has ssh-keygen write to the call's private folder: in the home, it would follow the user's links as root.
// It comes before any change to the account, since only ssh-keygen can tell a bad type or size.
func (k sshKey) generateKey(host *module.Host) error {
	if strings.ContainsAny(k.KeyPassphrase, "\r\n") {
		return module.Failf("ssh_key_passphrase cannot hold a line break.")
	}
	scratch, err := host.TempDir()
	if err != nil {
		return err
	}
	hostname, _ := os.Hostname()
	keygen := module.Command("ssh-keygen", "-t", k.KeyType, when(k.KeyBits > 0, module.Option("-b", &k.KeyBits)),
		"-C", cmp.Or(k.KeyComment, new("ansible-generated on "+hostname)), "-f", scratch+"/key")
	// With no terminal and no display, it reads the passphrase from its input.
	keygen = keygen.WithEnv("DISPLAY=", "SSH_ASKPASS_REQUIRE=never").WithStdin(strings.Repeat(k.KeyPassphrase+"\n", 2))
	return keygen.Do(host)
}

// installKey gives an account the key that generateKey made.
func (k sshKey) installKey(host *module.Host, account *module.User) error {
	path := k.readKey(account.Home).path
	if _, err := os.Stat(account.Home); err != nil && !filepath.IsAbs(k.KeyFile) {
		return module.Failf("User %s home directory does not exist", account.Name)
	}
	scratch, err := host.TempDir()
	if err != nil {
		return err
	}
	if err = os.Mkdir(filepath.Dir(path), 0o700); err == nil {
		err = os.Lchown(filepath.Dir(path), int(account.UID), int(account.GID))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return errors.Join(handOver(scratch+"/key", path, 0o600, account), handOver(scratch+"/key.pub", path+".pub", 0o644, account))
}

func handOver(from, to string, mode fs.FileMode, account *module.User) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Chown(int(account.UID), int(account.GID)), f.Close())
}

func (k sshKey) reportKey(host *module.Reader, key keyState) {
	if !k.GenerateKey {
		return
	}
	out, _ := host.Query(module.Command("ssh-keygen", "-l", "-f", key.path))
	host.Return("ssh_fingerprint", strings.TrimSpace(cmp.Or(out.Stdout, out.Stderr)), "ssh_key_file", key.path, "ssh_public_key", nil)
	if public, err := os.ReadFile(key.path + ".pub"); err == nil {
		host.Return("ssh_public_key", strings.TrimSpace(string(public)))
	}
}
