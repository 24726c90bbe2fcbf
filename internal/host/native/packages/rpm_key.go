package packages

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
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

func (k rpmKey) Read(task *module.Task) (have rpmKeyState, err error) {
	ids := []string{strings.ToLower(strings.TrimPrefix(strings.TrimSpace(k.Key), "0x"))}
	if len(ids[0]) < 8 || strings.Trim(ids[0], "0123456789abcdef") != "" {
		if have.file, ids, err = k.examine(task); err != nil {
			return have, err
		}
	}
	out, err := task.Host.Query(process.Command("rpm", "-q", "gpg-pubkey", "--qf", `%{VERSION}\n`)) // it fails where there is none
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

// examine returns a private copy of the key, so that the one imported is the one checked, and its fingerprints.
func (k rpmKey) examine(task *module.Task) (file string, primary []string, err error) {
	scratch, err := task.TempDir()
	if err != nil {
		return "", nil, err
	}
	file = task.Host.Env().Abs(k.Key)
	if strings.Contains(k.Key, "://") {
		if file, err = web.Download(task, k.Key, k.ValidateCerts); err != nil {
			return "", nil, err
		}
	}
	data, err := task.Host.ReadFile(file)
	if err != nil {
		return "", nil, fail.Errorf("Not a valid key %s", k.Key)
	}
	if file, _, err = task.TempFile("", "", strings.NewReader(data)); err != nil {
		return "", nil, err
	}
	out, err := task.Host.Query(process.Command("gpg", "--homedir", scratch, "--batch", "--with-colons", "--with-fingerprint", "--with-fingerprint", file))
	if err != nil {
		return "", nil, err
	}
	trusted, previous := len(k.Fingerprints) == 0, ""
	for line := range strings.Lines(out.Stdout) {
		f := strings.Split(line, ":")
		if f[0] == "fpr" && len(f) > 9 {
			trusted = trusted || slices.ContainsFunc(k.Fingerprints, func(want string) bool { return strings.EqualFold(strings.ReplaceAll(want, " ", ""), f[9]) })
			primary = append(primary, process.Flag(strings.ToLower(f[9]), previous == "pub")...)
		}
		previous = f[0]
	}
	switch {
	case primary == nil:
		return "", nil, fail.Errorf("Not a public key: %s", k.Key)
	case !trusted && k.State == "present":
		return "", nil, fail.Errorf("The specified fingerprint, '%s', does not match any key fingerprints in '%s'", strings.Join(k.Fingerprints, ", "), strings.Join(primary, ", "))
	}
	return file, primary, nil
}

func (k rpmKey) Compare(have rpmKeyState) ([]module.Difference, error) {
	switch {
	case k.State == "absent" && have.imported != nil:
		return module.Removed(act.Command("rpm", "--erase", "--allmatches", have.imported)), nil
	case k.State == "absent" || !have.missing:
		return nil, nil
	case have.file == "":
		return nil, fail.Errorf("When importing a key, a valid file must be given")
	}
	return module.Created(act.Command("rpm", "--import", have.file)), nil
}
