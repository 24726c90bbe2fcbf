package action

import (
	"context"
	"slices"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// anyPackage hands its arguments to the module of the host's package manager.
func anyPackage(ctx context.Context, t *Task) (*wire.Result, error) {
	use, given := t.Args.Delete("use")
	if !given || use == "auto" {
		var err error
		if use, given, err = t.Remote.Vars().Var("ansible_package_use"); err != nil {
			return nil, err
		}
	}
	if given && use != "auto" {
		return t.Other(ctx, value.Str(use), t.Args)
	}
	manager, _, err := t.Remote.Vars().Expr("ansible_facts.pkg_mgr | default(none)", t.Pos)
	if err != nil {
		return nil, err
	}
	if manager == nil {
		result, err := t.Remote.Call(ctx, &wire.Call{Module: "setup", Args: value.DictOf("gather_subset", "!all,!min,pkg_mgr", "filter", "pkg_mgr")})
		if err != nil || value.Truth(result.Values.At("failed")) {
			return result, err
		}
		manager = result.Values.Dict("ansible_facts").At("ansible_pkg_mgr")
	}
	// The host gave this name, so it may pick nothing but a package manager.
	switch name := value.Str(manager); {
	case slices.Contains([]string{"apt", "dnf", "dnf5", "yum"}, name):
		return t.Other(ctx, "ansible.legacy."+name, t.Args)
	case slices.Contains([]string{"apk", "apt_rpm", "homebrew", "macports", "openbsd_pkg", "opkg", "pacman", "pkgin", "pkgng", "portage", "swupd", "urpmi", "xbps", "zypper"}, name):
		return t.Other(ctx, "community.general."+name, t.Args)
	}
	return nil, fail.Errorf("Could not find a module for the package manager %s. Name one with the parameter use.", value.Repr(manager))
}
