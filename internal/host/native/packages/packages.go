// Package packages holds the modules for RPM, Arch and Python packages, and package_facts.
package packages

import "github.com/muster/muster/internal/host/module"

// Modules lists them.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewStaged[dnf]("dnf", "Install, upgrade and remove RPM packages.").WithReadAhead().WithAliases("yum"),
		module.NewStaged[dnf5]("dnf5", "Install, upgrade and remove RPM packages with dnf5.").WithReadAhead(),
		module.NewQuery[packageFacts]("package_facts", "List the installed packages as the fact packages.").WithReadAhead().WithFacts(),
		module.NewStaged[pacman]("community.general.pacman", "Install, upgrade and remove Arch Linux packages.").WithReadAhead(),
		module.NewStaged[zypper]("community.general.zypper", "Install, upgrade and remove SUSE packages.").WithReadAhead(),
		module.NewStaged[zypperRepository]("community.general.zypper_repository", "Manage one of zypper's repositories."),
		module.NewStaged[pip]("pip", "Install and remove Python packages."),
		module.NewResource[rpmKey]("rpm_key", "Manage a key that rpm trusts."),
		module.NewResource[yumRepository]("yum_repository", "Manage a section of a .repo file.").WithReadAhead(),
	}
}
