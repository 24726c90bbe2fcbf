package apt

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/param"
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

func (k aptKey) command(args ...any) module.Cmd {
	return module.Command("apt-key", append([]any{module.Setting("--keyring", k.Keyring)}, args...)...)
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

func (k aptKey) trusted(host *module.Reader) ([]string, error) {
	if _, err := os.Stat(k.Keyring); k.Keyring != "" && err != nil {
		return []string{}, nil // apt-key would create it
	}
	listing, err := module.Succeeded(host.Query(k.command("adv", "--list-public-keys", "--with-colons")))
	return keyIDs(listing, k.State == "absent"), err
}

func (k aptKey) material(host *module.Reader) (string, error) {
	switch {
	case k.URL != "":
		return fetch(host, k.URL, k.ValidateCerts)
	case k.File != "":
		data, err := os.ReadFile(host.Abs(k.File))
		return string(data), err
	}
	return k.Data, nil
}

func (k aptKey) Read(host *module.Reader) (have keyState, err error) {
	have.id = strings.TrimPrefix(strings.ToUpper(k.ID), "0X")
	switch {
	case k.ID == "" && k.Keyserver != "":
		return have, module.Failf("Missing key_id, required with keyserver.")
	case k.ID != "" && (strings.Trim(have.id, "0123456789ABCDEF") != "" || len(have.id) != 8 && len(have.id) < 16):
		return have, module.Failf("Invalid key_id").With("id", k.ID)
	}
	if have.trusted, err = k.trusted(host); err != nil || k.ID != "" && (have.present() || k.State == "absent") {
		return have, err
	}
	if have.material, err = k.material(host); err != nil || k.ID != "" {
		return have, err
	}
	scratch, err := host.TempDir()
	if err != nil {
		return have, err
	}
	out, err := host.Query(module.Command("gpg", "--homedir", scratch, "--with-colons").WithStdin(have.material))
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
		return module.Removed(module.Steps(k.command("del", tail(have.id, 8)), k.confirm(have))), nil
	case k.Keyserver != "":
		add = k.command("adv", "--no-tty", "--keyserver", k.Keyserver, "--recv", have.id)
	case have.material == "":
		return nil, module.Failf("No key to add: give one of url, data, file and keyserver.")
	}
	return module.Created(module.Steps(add, k.confirm(have))), nil
}

// confirm is needed because apt-key succeeds on whatever key it was given. A key with another id is taken out again.
func (k aptKey) confirm(before keyState) module.Action {
	return module.Func(func(host *module.Host) (err error) {
		after := before
		if after.trusted, err = k.trusted(host.Reader); err != nil || after.present() == (k.State == "present") {
			host.Return("after", after.trusted)
			return err
		}
		for _, id := range after.trusted {
			if !slices.Contains(before.trusted, id) {
				err = cmp.Or(err, k.command("del", id).Do(host))
			}
		}
		return cmp.Or(err, error(module.Failf("apt-key succeeded, but the key %s is still not %s. Check that the id is that of the key, and not of a subkey.", before.id, k.State)))
	})
}

func (k aptKey) Report(r *module.Report[keyState]) {
	id := r.Before.id
	r.Return("id", cmp.Or(k.ID, id), "short_id", tail(id, 8), "fp", tail(id, 16), "key_id", id, "before", r.Before.trusted)
}
