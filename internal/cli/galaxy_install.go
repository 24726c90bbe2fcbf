package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/cli/galaxy"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/exit"
)

func (t *galaxyTool) servers() (servers []*galaxy.Server) {
	insecure := t.ignoreCerts || config.GalaxyIgnoreCerts.In(t.Config)
	for _, name := range config.GalaxyServerList.In(t.Config) {
		option := func(key string) string { return config.OfGalaxyServer[string](name, key).In(t.Config) }
		server := &galaxy.Server{
			Warn: t.Warn, Name: name, URL: option("url"), Token: option("token"), Username: option("username"), Password: option("password"),
			AuthURL: option("auth_url"), ClientID: option("client_id"), ClientSecret: option("client_secret"), Insecure: insecure,
			Timeout: time.Duration(cmp.Or(t.timeout, config.OfGalaxyServer[int](name, "timeout").In(t.Config))) * time.Second,
		}
		if validate := config.OfGalaxyServer[bool](name, "validate_certs"); validate.IsSet(t.Config) && !t.ignoreCerts {
			server.Insecure = !validate.In(t.Config)
		}
		if name == t.server {
			return []*galaxy.Server{server}
		}
		servers = append(servers, server)
	}
	if servers != nil && t.server == "" {
		return servers
	}
	saved, _ := os.ReadFile(config.GalaxyTokenPath.In(t.Config)) // most people have none
	data, _ := yaml.Parse(saved, yaml.Options{})
	file, _ := data.(*value.Dict)
	token, _ := file.At("token").(string)
	return []*galaxy.Server{{
		Warn: t.Warn, URL: cmp.Or(t.server, config.GalaxyServer.In(t.Config)), Token: cmp.Or(t.token, token), Insecure: insecure,
		Timeout: time.Duration(cmp.Or(t.timeout, config.GalaxyServerTimeout.In(t.Config))) * time.Second,
	}}
}

func (t *galaxyTool) wanted(args []string, asRoles bool) (wanted galaxy.Requirements, err error) {
	args = t.signatures.withoutCodes(args)
	switch {
	case t.requirements != "" && len(args) > 0:
		return wanted, exit.Optionsf("The names of what to install and a requirements file are mutually exclusive.")
	case t.requirements != "":
		return galaxy.ReadRequirements(userfile.Expand(t.requirements, os.LookupEnv))
	case len(args) == 0:
		return wanted, exit.Optionsf("You must specify a name or a requirements file.")
	}
	for _, arg := range args {
		if asRoles {
			role, roleErr := galaxy.ParseRole(arg)
			wanted.Roles, err = append(wanted.Roles, role), cmp.Or(err, roleErr)
		} else {
			collection, collectionErr := galaxy.ParseCollection(arg)
			wanted.Collections, err = append(wanted.Collections, collection), cmp.Or(err, collectionErr)
		}
	}
	return wanted, err
}

func (t *galaxyTool) install(ctx context.Context, args []string, roles, collections bool) error {
	wanted, err := t.wanted(args, roles)
	if err != nil {
		return err
	}
	if !roles && wanted.Roles != nil || !collections && wanted.Collections != nil {
		t.Warn(diag.Warning{
			Msg:  "The requirements file '" + t.requirements + "' contains both roles and collections, of which one kind will be ignored.",
			Hint: "To install both, run 'galaxy install -r' without -p.",
		})
	}
	in := t.connectInstaller()
	if roles = roles && wanted.Roles != nil; roles {
		in.Say("Starting galaxy role install process")
		in.Dir = append(t.searchPath(config.RolesPath), ".")[0]
		if err := in.InstallRoles(ctx, wanted.Roles); err != nil {
			return err
		}
	}
	if !collections || wanted.Collections == nil {
		if !roles {
			in.Say("Skipping install, no requirements found")
		}
		return nil
	}
	folders := t.collectionFolders()
	if len(folders) == 0 {
		return exit.Optionsf("There is no folder to install collections into: give one with -p.")
	}
	if err := t.trust(wanted); err != nil {
		return err
	}
	if in.Dir = folders[0]; len(t.paths) == 0 {
		in.Elsewhere = folders[1:]
	}
	if config.CollectionsOnAnsibleVersionMismatch.In(t.Config) != "ignore" {
		in.AnsibleVersion = version.Ansible()
	}
	in.Say("Starting galaxy collection install process")
	return t.orAnsible(in.InstallCollections(ctx, wanted.Collections))
}

// connectInstaller gives the installer its servers and its output.
func (t *galaxyTool) connectInstaller() *galaxy.Installer {
	in := &t.installer
	in.Servers, in.Warn, in.Say = t.servers(), t.Warn, func(line string) { t.Display.Print("", line) }
	return in
}
