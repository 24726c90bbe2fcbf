package packages

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/lang/ini"
	"github.com/muster/muster/internal/lang/value"
)

type yumRepository struct {
	Name        string  `arg:"name,required" doc:"The repository's id, which names its section."`
	Description *string `arg:"description" doc:"Its name for people."`
	State       string  `arg:"state" choices:"present,absent" default:"present" doc:"Whether the section should exist."`
	File        string  `arg:"file" doc:"The file's name without .repo, if not the id."`
	Dir         string  `arg:"reposdir,path" default:"/etc/yum.repos.d" doc:"The folder of that file."`
	fileattr.Attributes
	RepoOptions
}

// RepoOptions go into the section under their own names.
type RepoOptions struct {
	Async                      *bool    `arg:"async" doc:"Download in parallel. Only yum reads it."`
	Bandwidth                  *string  `arg:"bandwidth" doc:"The link's speed in bytes a second, for throttle."`
	Baseurl                    []string `arg:"baseurl" doc:"Where the repository is."`
	Cost                       *string  `arg:"cost" doc:"Its cost beside repositories with the same packages."`
	Countme                    *bool    `arg:"countme" doc:"Let the mirror service count this host."`
	DeltarpmMetadataPercentage *string  `arg:"deltarpm_metadata_percentage" doc:"The size past which delta lists are not fetched."`
	DeltarpmPercentage         *string  `arg:"deltarpm_percentage" doc:"The size past which a delta is not used."`
	Enabled                    *bool    `arg:"enabled" doc:"Whether it is used."`
	Enablegroups               *bool    `arg:"enablegroups" doc:"Whether its groups are used."`
	Exclude                    []string `arg:"exclude" aliases:"excludepkgs" doc:"Packages not to take from it."`
	Failovermethod             *string  `arg:"failovermethod" choices:"roundrobin,priority" doc:"The order in which its URLs are tried."`
	Gpgcakey                   *string  `arg:"gpgcakey" doc:"The URL of its certifying key."`
	Gpgcheck                   *bool    `arg:"gpgcheck" doc:"Check the signatures of packages."`
	Gpgkey                     []string `arg:"gpgkey" doc:"The URLs of its keys."`
	HTTPCaching                *string  `arg:"http_caching" choices:"all,packages,none" doc:"What proxies may keep."`
	Include                    *string  `arg:"include" doc:"Another file to read."`
	Includepkgs                []string `arg:"includepkgs" doc:"The only packages to take from it."`
	IPResolve                  *string  `arg:"ip_resolve" choices:"4,6,IPv4,IPv6,whatever" doc:"The version of IP to use."`
	Keepalive                  *bool    `arg:"keepalive" doc:"Keep connections open."`
	MetadataExpire             *string  `arg:"metadata_expire" doc:"How long its lists are good for."`
	MetadataExpireFilter       *string  `arg:"metadata_expire_filter" choices:"never,read-only:past,read-only:present,read-only:future" doc:"The commands that accept old lists."`
	Metalink                   *string  `arg:"metalink" doc:"The URL of its metalink."`
	Mirrorlist                 *string  `arg:"mirrorlist" doc:"The URL of its list of mirrors."`
	MirrorlistExpire           *string  `arg:"mirrorlist_expire" doc:"How long that list is good for."`
	ModuleHotfixes             *bool    `arg:"module_hotfixes" doc:"Offer its packages whatever modules are enabled."`
	Password                   *string  `arg:"password,secret" doc:"The password for it."`
	Priority                   *string  `arg:"priority" doc:"Its rank, from 1, which is first, to 99."`
	Protect                    *bool    `arg:"protect" doc:"Keep other repositories from updating its packages."`
	Proxy                      *string  `arg:"proxy" doc:"The proxy for it, or _none_."`
	ProxyPassword              *string  `arg:"proxy_password,secret" doc:"The proxy's password."`
	ProxyUsername              *string  `arg:"proxy_username" doc:"The proxy's user."`
	RepoGpgcheck               *bool    `arg:"repo_gpgcheck" doc:"Check the signature of its lists."`
	Retries                    *string  `arg:"retries" doc:"How often to try a download."`
	S3Enabled                  *bool    `arg:"s3_enabled" doc:"It is in S3."`
	SkipIfUnavailable          *bool    `arg:"skip_if_unavailable" doc:"Go on without it if it is down."`
	SSLCheckCertPermissions    *bool    `arg:"ssl_check_cert_permissions" doc:"Check that the certificate files can be read."`
	Sslcacert                  *string  `arg:"sslcacert" aliases:"ca_cert" doc:"The authorities to trust for it."`
	Sslclientcert              *string  `arg:"sslclientcert" aliases:"client_cert" doc:"The client's certificate."`
	Sslclientkey               *string  `arg:"sslclientkey" aliases:"client_key" doc:"The client's key."`
	Sslverify                  *bool    `arg:"sslverify" aliases:"validate_certs" doc:"Check its server's certificate."`
	Throttle                   *string  `arg:"throttle" doc:"The highest download speed."`
	Timeout                    *string  `arg:"timeout" doc:"Seconds to wait for its server."`
	UIRepoidVars               *string  `arg:"ui_repoid_vars" doc:"Variables to show with its id."`
	Username                   *string  `arg:"username" doc:"The user for it."`
}

func (yumRepository) Rules() param.Rules {
	return param.Rules{If: []param.If{
		{Name: "state", Is: "present", Needs: []string{"baseurl", "mirrorlist", "metalink"}, Any: true},
		{Name: "state", Is: "present", Needs: []string{"description"}},
	}}
}

func (y yumRepository) Read(task *module.Task) (*module.File, error) {
	if dir, _ := task.Host.Lstat(y.Dir + "/."); !dir.IsDir() {
		return nil, fail.Errorf("Repo directory '%s' does not exist.", y.Dir)
	}
	return task.TextFile(filepath.Join(y.Dir, cmp.Or(y.File, y.Name)+".repo"), act.FileOptions{Attributes: y.Attributes})
}

func (y yumRepository) options() map[string]string {
	options := map[string]string{"name": *y.Description}
	fields := reflect.ValueOf(y.RepoOptions)
	for i, p := range param.Of[RepoOptions]().Params {
		if fields.Field(i).IsNil() {
			continue
		}
		separator := " "
		if p.Name == "baseurl" || p.Name == "gpgkey" {
			separator = "\n"
		}
		v := value.Of(fields.Field(i).Interface())
		if on, ok := v.(bool); ok {
			v = module.Either(on, "1", "0")
		}
		options[p.Name] = strings.TrimSpace(strings.Join(value.Strings(v), separator))
	}
	return options
}

// Compare rewrites only its own section, and only if an option differs.
func (y yumRepository) Compare(f *module.File) ([]module.Difference, error) {
	sections, err := ini.Parse(f.Text, f.Path)
	if err != nil {
		return nil, err
	}
	lines := conf.File{File: f}.Lines()
	start, end, have := len(lines), len(lines), map[string]string{}
	for i, s := range sections {
		if s.Name != y.Name {
			continue
		}
		if start = s.Pos.Line - 1; i+1 < len(sections) {
			end = sections[i+1].Pos.Line - 1
		}
		for _, e := range s.Entries {
			have[e.Key] = e.Value
		}
	}
	var section []string
	switch {
	case y.State == "absent" && start == end:
		return nil, nil
	case y.State == "absent" && len(sections) == 1:
		return f.CompareAbsent(), nil
	case y.State == "present":
		want := y.options()
		if maps.Equal(have, want) {
			return f.CompareAttributes()
		}
		section = []string{"[" + y.Name + "]"}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			section = append(section, name+" = "+strings.ReplaceAll(want[name], "\n", "\n\t"))
		}
		section = append(section, "")
	}
	return f.CompareText(conf.File{File: f}.Render(slices.Replace(lines, start, end, section...)))
}

func (y yumRepository) Report(r *module.Report[*module.File]) {
	r.Return("repo", y.Name, "state", y.State)
}
