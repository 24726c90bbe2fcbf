// Package system holds the modules that set up the operating system itself: its clock, kernel, mounts and schedules.
package system

import "github.com/muster/muster/internal/host/module"

// Modules lists those that most playbooks use.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewResource[cron]("cron", "Manage a job or a variable in a crontab.").WithReadAhead(),
		module.NewResource[sysctl]("ansible.posix.sysctl", "Manage a kernel setting, in a file and in the running kernel.").WithReadAhead(),
	}
}

// RareModules lists the others.
func RareModules() module.Catalog {
	return module.Catalog{
		module.NewResource[hostname]("hostname", "Set the host's name.").WithReadAhead().WithFacts(),
		module.NewQuery[mountFacts]("mount_facts", "List mounts as the fact mount_points.").WithFacts(),
		module.NewResource[mount]("ansible.posix.mount", "Manage a mount and its line in fstab.").WithReadAhead(),
		module.NewResource[alternatives]("community.general.alternatives", "Manage one of the programs that a generic name can stand for.").WithReadAhead(),
		module.NewResource[capabilities]("community.general.capabilities", "Manage a capability of a program's file.").WithReadAhead(),
		module.NewResource[localeGen]("community.general.locale_gen", "Generate or remove locales.").WithReadAhead(),
		module.NewResource[modprobe]("community.general.modprobe", "Load or unload a kernel module.").WithReadAhead(),
		module.NewResource[pamLimits]("community.general.pam_limits", "Manage a line of limits.conf.").WithReadAhead(),
		module.NewResource[timezone]("community.general.timezone", "Set the time zone.").WithReadAhead(),
	}
}
