package apt

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
)

type aptKey struct {
	ID            string `arg:"id" doc:"The key's id or fingerprint. With it, a key that is there already is not fetched."`
	URL           string `arg:"url,url" doc:"Where to fetch the key."`
	Data          string `arg:"data" doc:"The key itself."`
	File          string `arg:"file,path" doc:"A file on the host that holds the key."`
	Keyserver     string `arg:"keyserver,url" doc:"A key server to ask for the id."`
	Keyring       string `arg:"keyring,path" doc:"The keyring, if not apt's main one."`
	State         string `arg:"state" choices:"absent,present" default:"present" doc:"Whether apt should trust it."`
	ValidateCerts bool   `arg:"validate_certs" default:"true" doc:"Check the certificate of the URL's server."`
}

func (aptKey) Rules() param.Rules {
	return param.Rules{Exclusive: [][]string{{"data", "file", "keyserver", "url"}}}
}

type keyState struct {
	id, material string
	trusted      []string // the long ids in the keyring
}

func (k keyState) present() bool {
	return slices.ContainsFunc(k.trusted, func(id string) bool { return strings.HasSuffix(id, tail(k.id, 16)) })
}

func tail(text string, n int) string { return text[max(len(text)-n, 0):] }

func (k aptKey) command(args ...any) process.Cmd {
	return process.Command("apt-key", append([]any{process.Setting("--keyring", k.Keyring)}, args...)...)
}

// keyIDs reads gpg's listing with colons. An expired key is left out where it is to be fetched anew.
func keyIDs(listing string, expiredToo bool) []string {
	ids := []string{}
	for line := range strings.Lines(listing) {
		if f := strings.Split(line, ":"); len(f) > 4 && (f[0] == "pub" || f[0] == "sub") && (expiredToo || f[1] != "e") {
			ids = append(ids, f[4])
		}
	}
	return ids
}

func (k aptKey) trusted(host inspect.Reader) ([]string, error) {
	if k.Keyring != "" && !inspect.Exists(host, k.Keyring) {
		return []string{}, nil // apt-key would create it
	}
	listing, err := process.Succeeded(host.Query(k.command("adv", "--list-public-keys", "--with-colons")))
	return keyIDs(listing, k.State == "absent"), err
}

func (k aptKey) material(task *module.Task) (string, error) {
	switch {
	case k.URL != "":
		return fetch(task, k.URL, k.ValidateCerts)
	case k.File != "":
		return task.Host.ReadFile(k.File)
	case k.privateServer() && !task.CheckMode():
		return k.receive(task)
	}
	return k.Data, nil
}

func (k aptKey) privateServer() bool { return urlcreds.Spellings(k.Keyserver) != nil }

// receive asks a key server whose URL has credentials. The gpg of apt-key reads no file of options, and so could only get
// them as an argument.
func (k aptKey) receive(task *module.Task) (string, error) {
	if strings.ContainsAny(k.Keyserver, "\r\n") {
		return "", fail.Errorf("The key server's URL holds a line break.")
	}
	options, _, err := task.TempFile("", "", strings.NewReader("keyserver "+k.Keyserver+"\n"))
	if err != nil {
		return "", err
	}
	home := path.Dir(options)
	defer task.Host.Query(process.Command("gpgconf", "--kill", "all").WithEnv("GNUPGHOME=" + home)) //nolint:errcheck // they end with their folder too
	gpg := func(args ...string) (string, error) {
		return process.Succeeded(task.Host.Query(process.Command("gpg", "--homedir", home, "--options", options, "--batch", args)))
	}
	if _, err := gpg("--recv-keys", k.ID); err != nil {
		return "", err
	}
	return gpg("--armor", "--export")
}

func (k aptKey) Read(task *module.Task) (have keyState, err error) {
	have.id = strings.TrimPrefix(strings.ToUpper(k.ID), "0X")
	switch {
	case k.ID == "" && k.Keyserver != "":
		return have, fail.Errorf("Missing key_id, required with keyserver.")
	case k.ID != "" && (strings.Trim(have.id, "0123456789ABCDEF") != "" || len(have.id) != 8 && len(have.id) < 16):
		return have, fail.Errorf("Invalid key_id").With("id", k.ID)
	}
	if have.trusted, err = k.trusted(task.Host); err != nil || k.ID != "" && (have.present() || k.State == "absent") {
		return have, err
	}
	if have.material, err = k.material(task); err != nil || k.ID != "" {
		return have, err
	}
	scratch, err := task.TempDir()
	if err != nil {
		return have, err
	}
	out, err := task.Host.Query(process.Command("gpg", "--homedir", scratch, "--with-colons").WithStdin(have.material))
	if have.id = cmp.Or(keyIDs(out.Stdout, true)...); err == nil && have.id == "" {
		err = out.Failf("Unable to extract key from '%s'", cmp.Or(k.File, k.URL, "inline data"))
	}
	return have, err
}

func (k aptKey) Compare(have keyState) ([]module.Difference, error) {
	add := k.command("add", "-").WithStdin(have.material)
	switch {
	case have.present() == (k.State == "present"):
		return nil, nil
	case k.State == "absent":
		return module.Removed(act.Run{Cmd: k.command("del", tail(have.id, 8))}), nil
	case k.privateServer():
	case k.Keyserver != "":
		add = k.command("adv", "--no-tty", "--keyserver", k.Keyserver, "--recv", have.id)
	case have.material == "":
		return nil, fail.Errorf("No key to add: give one of url, data, file and keyserver.")
	}
	return module.Created(act.Run{Cmd: add}), nil
}

// Stages looks at the keyring again, because apt-key succeeds on whatever key it was given.
func (k aptKey) Stages(stages *module.Stages) error {
	key, err := module.Converge(stages, k)
	if err != nil || !key.Changed() || stages.CheckMode() {
		return err
	}
	after, err := module.Converge(stages, strayKeys{k, key.Before})
	if err != nil {
		return err
	} else if after.Before.present() != (k.State == "present") {
		key.Amend(nil)
		return fail.Errorf("apt-key succeeded, but the key %s is still not %s. Check that the id is that of the key, and not of a subkey.", key.Before.id, k.State)
	}
	stages.Return("after", after.Before.trusted)
	return nil
}

// strayKeys are those that came in place of the wanted one.
type strayKeys struct {
	key    aptKey
	before keyState
}

func (s strayKeys) Read(task *module.Task) (now keyState, err error) {
	now.id = s.before.id
	now.trusted, err = s.key.trusted(task.Host)
	return now, err
}

func (s strayKeys) Compare(now keyState) (differences []module.Difference, _ error) {
	for _, id := range now.trusted {
		if !now.present() && !slices.Contains(s.before.trusted, id) {
			differences = append(differences, module.Needs(id+" removed", act.Run{Cmd: s.key.command("del", id)})...)
		}
	}
	return module.Quietly(differences), nil
}

func (k aptKey) Report(r *module.Report[keyState]) {
	id := r.Before.id
	r.Return("id", cmp.Or(k.ID, id), "short_id", tail(id, 8), "fp", tail(id, 16), "key_id", id, "before", r.Before.trusted)
}
