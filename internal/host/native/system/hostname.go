package system

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/lang/value"
)

type hostname struct {
	Name string `arg:"name,required" doc:"The host's name, now and after a reboot."`
	Use  string `arg:"use" choices:"alpine,darwin,debian,freebsd,generic,macos,macosx,openbsd,openrc,redhat,sles,solaris,systemd" native:"alpine,debian,openrc,redhat,sles,systemd" doc:"Where the name is kept, if not where this host keeps it. Only the Linux ways work."`
}

type hostnameState struct {
	current  string
	file     conf.File
	variable string // the name's variable in that file, unless it is all of it
	systemd  bool
}

func (h hostname) Read(task *module.Task) (have hostnameState, err error) {
	path := "/etc/hostname"
	switch h.Use {
	case "", "debian", "systemd":
		have.systemd = facts.SystemdBooted(task.Host)
	case "sles":
		path = "/etc/HOSTNAME"
	case "redhat":
		path, have.variable = "/etc/sysconfig/network", "HOSTNAME"
	case "openrc":
		path, have.variable = "/etc/conf.d/hostname", "hostname"
	}
	if len(h.Name) > 64 || h.Name == "" || h.Name[0] == '-' || strings.ContainsAny(h.Name, " \t\n\"'`$;") {
		return have, fail.Errorf("%q cannot be a host name: it must be one word of at most 64 characters.", h.Name)
	}
	if have.current, err = task.Host.Env().Hostname(); err != nil {
		return have, err
	}
	have.file, err = conf.Read(task, path)
	return have, err
}

func (h hostname) Compare(have hostnameState) ([]module.Difference, error) {
	var lasting []module.Difference
	switch {
	case have.variable != "":
		lasting = have.file.BecomeLines(have.file.Assign(have.variable, h.Name))
	case !slices.ContainsFunc(have.file.Lines(), func(line string) bool { return strings.TrimSpace(line) == h.Name }):
		lasting = have.file.Become(h.Name + "\n")
	}
	if !have.systemd {
		return append(module.Attribute("hostname", have.current, &h.Name, act.Command("hostname", h.Name)), lasting...), nil
	}
	if lasting != nil {
		lasting[0].Action = act.Command("hostnamectl", "--pretty", "--static", "set-hostname", h.Name)
	}
	return append(lasting, module.Attribute("hostname", have.current, &h.Name, act.Command("hostnamectl", "--transient", "set-hostname", h.Name))...), nil
}

func (h hostname) Report(r *module.Report[hostnameState]) {
	fqdn := facts.FQDN(r.Host, r.After().current)
	short, _, _ := strings.Cut(h.Name, ".")
	_, domain, _ := strings.Cut(fqdn, ".")
	r.Return("name", h.Name, "ansible_facts", value.DictOf("ansible_hostname", short, "ansible_nodename", h.Name, "ansible_fqdn", fqdn, "ansible_domain", domain))
}
