package apt

import (
	"fmt"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
)

const (
	keyringsDir = "/etc/apt/keyrings/"
	armorStart  = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
)

type deb822 struct {
	Name            string   `arg:"name,required" doc:"The repository's name, which its files are named after."`
	State           string   `arg:"state" choices:"absent,present" default:"present" doc:"Whether its files should exist."`
	Types           []string `arg:"types" choices:"deb,deb-src" default:"deb" doc:"Binary packages, sources or both."`
	URIs            []string `arg:"uris" doc:"Where it is."`
	Suites          []string `arg:"suites" doc:"Its releases, or a path that ends in a slash."`
	Components      []string `arg:"components" doc:"Its parts, such as main."`
	Architectures   []string `arg:"architectures" doc:"The architectures to fetch."`
	Languages       []string `arg:"languages" doc:"The translations to fetch."`
	Targets         []string `arg:"targets" doc:"The kinds of index to fetch."`
	Include         []string `arg:"include" doc:"The only packages to take from it."`
	Exclude         []string `arg:"exclude" doc:"Packages not to take from it."`
	SignedBy        *string  `arg:"signed_by,url" doc:"Its key: a URL, a path, fingerprints or the armored text."`
	Enabled         *bool    `arg:"enabled" doc:"Whether apt uses it."`
	Trusted         *bool    `arg:"trusted" doc:"Trust it whatever its signature."`
	AllowInsecure   *bool    `arg:"allow_insecure" doc:"Accept it unsigned."`
	AllowWeak       *bool    `arg:"allow_weak" doc:"Accept a weak signature."`
	AllowDowngrade  *bool    `arg:"allow_downgrade_to_insecure" doc:"Accept that it was signed and no longer is."`
	ByHash          *bool    `arg:"by_hash" doc:"Fetch indexes by their hashes."`
	PDiffs          *bool    `arg:"pdiffs" doc:"Fetch only the changes to indexes."`
	CheckDate       *bool    `arg:"check_date" doc:"Compare its dates with the clock."`
	CheckValidUntil *bool    `arg:"check_valid_until" doc:"Refuse an index that has expired."`
	DateMaxFuture   *int     `arg:"date_max_future" doc:"How many seconds its date may be ahead."`
	InReleasePath   *string  `arg:"inrelease_path" doc:"Where its InRelease file is, if not in the usual place."`
	Mode            any      `arg:"mode" default:"0644" doc:"The mode of the sources file."`
	InstallPython   bool     `arg:"install_python_debian" default:"false" doc:"No effect: the module needs nothing installed."`
}

func (deb822) Rules() param.Rules { return param.Rules{Exclusive: [][]string{{"exclude", "include"}}} }

type deb822State struct {
	file *module.File
	keys []*module.File // the armored and the binary one
	key  string         // what signed_by's URL holds
}

func readable(mode any) act.FileOptions {
	return act.FileOptions{Attributes: fileattr.Attributes{Mode: mode}, Parents: true}
}

// slug keeps to the name that earlier releases of Ansible gave the file, where that exists.
func (d deb822) slug(host inspect.Reader) string {
	slug := strings.ReplaceAll(d.Name, " ", "-")
	old := strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return '-'
		}
		if !isAlphanumeric(r) {
			return -1
		}
		return r
	}, strings.ToLower(slug))
	if text, _ := host.ReadFile(sourcesDir + old + ".sources"); field(text, "X-Repolib-Name") == d.Name {
		return old
	}
	return slug
}

func (d deb822) Read(task *module.Task) (have deb822State, err error) {
	if d.Name == "" || strings.ContainsAny(d.Name, "/\n") {
		return have, fail.Errorf("%q cannot name a file in %s.", d.Name, sourcesDir)
	}
	slug := d.slug(task.Host)
	for _, ending := range []string{".asc", ".gpg"} {
		f, err := task.TextFile(keyringsDir+slug+ending, readable("0644"))
		if err != nil {
			return have, err
		}
		have.keys = append(have.keys, f)
	}
	if have.file, err = task.TextFile(sourcesDir+slug+".sources", readable(d.Mode)); err != nil || d.State == "absent" {
		return have, err
	}
	if d.SignedBy != nil && strings.Contains(*d.SignedBy, "://") && !strings.Contains(*d.SignedBy, armorStart) {
		have.key, err = fetch(task, *d.SignedBy, true)
	}
	return have, err
}

func (have deb822State) keyFile() *module.File {
	if strings.Contains(have.key, armorStart) {
		return have.keys[0]
	}
	return have.keys[1]
}

// text has the fields in Ansible's order, so that neither tool rewrites the other's file.
func (d deb822) text(have deb822State) string {
	signedBy := d.SignedBy
	if have.key != "" {
		signedBy = new(have.keyFile().Path)
	}
	var text strings.Builder
	for name, v := range value.DictOf("Allow-Downgrade-To-Insecure", d.AllowDowngrade, "Allow-Insecure", d.AllowInsecure, "Allow-Weak", d.AllowWeak,
		"Architectures", d.Architectures, "By-Hash", d.ByHash, "Check-Date", d.CheckDate, "Check-Valid-Until", d.CheckValidUntil,
		"Components", d.Components, "Date-Max-Future", d.DateMaxFuture, "Enabled", d.Enabled, "Exclude", d.Exclude, "Include", d.Include,
		"Inrelease-Path", d.InReleasePath, "Languages", d.Languages, "X-Repolib-Name", d.Name, "Pdiffs", d.PDiffs, "Signed-By", signedBy,
		"Suites", d.Suites, "Targets", d.Targets, "Trusted", d.Trusted, "Types", d.Types, "URIs", d.URIs).All() {
		if on, ok := v.(bool); ok {
			v = module.Either(on, "yes", "no")
		}
		setting := strings.TrimSpace(strings.Join(value.Strings(v), " "))
		if strings.Contains(setting, "\n") {
			fmt.Fprintf(&text, "%s:\n", name)
			for line := range strings.Lines(setting) {
				if line = strings.TrimSpace(line); line == "" {
					line = "."
				}
				fmt.Fprintf(&text, "    %s\n", line)
			}
		} else if setting != "" {
			fmt.Fprintf(&text, "%s: %s\n", name, setting)
		}
	}
	return text.String()
}

func (d deb822) Compare(have deb822State) (differences []module.Difference, err error) {
	if d.State == "absent" {
		for _, f := range append(have.keys, have.file) {
			differences = append(differences, module.About(f.Path, f.CompareAbsent())...)
		}
		return differences, nil
	}
	if have.key != "" {
		if differences, err = have.keyFile().CompareText(have.key); err != nil {
			return nil, err
		}
		differences = module.About(have.keyFile().Path, differences)
	}
	more, err := have.file.CompareText(d.text(have))
	return append(differences, module.About(have.file.Path, more)...), err
}

func (d deb822) Report(r *module.Report[deb822State]) {
	r.Return("repo", nil, "dest", r.Before.file.Path, "key_filename", nil)
	if d.State == "present" {
		r.Return("repo", d.text(r.Before))
		r.ReturnFile(r.Before.file.Path)
	}
	if r.Before.key != "" {
		r.Return("key_filename", r.Before.keyFile().Path)
	}
}
