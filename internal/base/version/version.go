// Package version names this release, and the release of ansible-core whose behaviour it has.
package version

import (
	"runtime/debug"
	"strconv"
	"strings"
)

// next is the version of a build that comes from no release.
const next = "0.1.0"

// stamp is set by the linker in a release, to a version such as v1.2.3.
var stamp string

// Build names the release or the commit from which this program was built, or is "(devel)" where that is unknown.
func Build() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return strings.TrimSuffix(info.Main.Version, "+dirty")
	}
	return Unknown
}

// Unknown is the Go tool's name for a build of which it recorded no version.
const Unknown = "(devel)"

// Muster returns muster's own version.
func Muster() string {
	if release, ok := strings.CutPrefix(Build(), "v"); ok && !strings.HasPrefix(release, "0.0.0-") {
		return release
	}
	return next
}

// The release of ansible-core that muster matches. Roles test for it.
const (
	AnsibleMajor    = 2
	AnsibleMinor    = 21
	AnsibleRevision = 0
)

// Ansible returns that release as it is written.
func Ansible() string {
	return strconv.Itoa(AnsibleMajor) + "." + strconv.Itoa(AnsibleMinor) + "." + strconv.Itoa(AnsibleRevision)
}
