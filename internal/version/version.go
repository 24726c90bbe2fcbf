// Package version names this release, and the release of ansible-core whose behaviour it has.
package version

import "strconv"

// Muster is muster's own version.
const Muster = "0.1.0"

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
