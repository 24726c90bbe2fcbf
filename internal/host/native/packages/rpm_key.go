package packages

import (
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/native/web"
)

type rpmKey struct {
	Key           string   `arg:"key,required,url" doc:"The key's URL or file on the host, or its id if it is there already."`
	State         string   `arg:"state" choices:"absent,present" default:"present" doc:"Whether rpm should trust it."`
	Fingerprints  []string `arg:"fingerprint" doc:"Refuse a key that has none of these fingerprints."`
	ValidateCerts bool     `arg:"validate_certs" default:"true" doc:"Check the certificate of the URL's server."`
}

type rpmKeyState struct {
	file     string   // "" where only an id was given
	imported []string // rpm's names for the keys that it has of those in the file
	missing  bool
}

func (k rpmKey) Read(host *module.Reader) (have rpmKeyState, err error) {
	ids := []string{strings.ToLower(strings.TrimPrefix(strings.TrimSpace(k.Key), "0x"))}
	if len(ids[0]) < 8 || strings.Trim(ids[0], "0123456789abcdef") != "" {
		if have.file, ids, err = k.inspect(host); err != nil {
			return have, err
		}
	}
	out, err := host.Query(module.Command("rpm", "-q", "gpg-pubkey", "--qf", `%{VERSION}\n`)) // it fails where there is none
	for _, id := range ids {
		// rpm's version of a key is its short id, or since rpm 6 its fingerprint.
		versions := strings.Fields(out.Stdout)
		if i := slices.IndexFunc(versions, func(v string) bool { return len(v) >= 8 && (strings.HasSuffix(id, v) || strings.HasSuffix(v, id)) }); i >= 0 {
			have.imported = append(have.imported, "gpg-pubkey-"+versions[i])
		} else {
			have.missing = true
		}
	}
	return have, err
}

// inspect returns a private copy of the key, so that the one imported is the one checked, and its fingerprints.
func (k rpmKey) inspect(host *module.Reader) (file string, primary []string, err error) {
	scratch, err := host.TempDir()
	if err != nil {
		return "", nil, err
	}
	file = host.Abs(k.Key)
	if strings.Contains(k.Key, "://") {
		if file, err = web.Download(host, k.Key, k.ValidateCerts); err != nil {
			return "", nil, err
		}
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", nil, module.Failf("Not a valid key %s", k.Key)
	}
	file = scratch + "/key"
	if err := os.WriteFile(file, data, 0o600); err != nil {
		return "", nil, err
	}
	out, err := host.Query(module.Command("gpg", "--homedir", scratch, "--batch", "--with-colons", "--with-fingerprint", "--with-fingerprint", file))
	if err != nil {
		return "", nil, err
	}
	trusted, previous := len(k.Fingerprints) == 0, ""
	for line := range strings.Lines(out.Stdout) {
		f := strings.Split(line, ":")
		if f[0] == "fpr" && len(f) > 9 {
			trusted = trusted || slices.ContainsFunc(k.Fingerprints, func(want string) bool { return strings.EqualFold(strings.ReplaceAll(want, " ", ""), f[9]) })
			primary = append(primary, module.Flag(strings.ToLower(f[9]), previous == "pub")...)
		}
		previous = f[0]
	}
	switch {
	case primary == nil:
		return "", nil, module.Failf("Not a public key: %s", k.Key)
	case !trusted && k.State == "present":
		return "", nil, module.Failf("The specified fingerprint, '%s', does not match any key fingerprints in '%s'", strings.Join(k.Fingerprints, ", "), strings.Join(primary, ", "))
	}
	return file, primary, nil
}

func (k rpmKey) Compare(have rpmKeyState) ([]module.Difference, error) {
	switch {
	case k.State == "absent" && have.imported != nil:
		return module.Removed(module.Command("rpm", "--erase", "--allmatches", have.imported)), nil
	case k.State == "absent" || !have.missing:
		return nil, nil
	case have.file == "":
		return nil, module.Failf("When importing a key, a valid file must be given")
	}
	return module.Created(module.Command("rpm", "--import", have.file)), nil
}
