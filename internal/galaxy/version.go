package galaxy

import (
	"strings"

	"golang.org/x/mod/semver"
)

// anyVersion is the range that all versions are in, and the version of a collection that states none.
const anyVersion = "*"

// canonical spells a version as the semver package does. Old roles have tags with four numbers; the last is dropped.
func canonical(version string) string {
	version = "v" + strings.TrimPrefix(strings.TrimSpace(version), "v")
	if fields := strings.Split(version, "."); !semver.IsValid(version) && len(fields) > 3 {
		return strings.Join(fields[:3], ".")
	}
	return version
}

func compareVersions(a, b string) int { return semver.Compare(canonical(a), canonical(b)) }

func isPrerelease(version string) bool { return semver.Prerelease(canonical(version)) != "" }

// isPin reports whether a range names one version.
func isPin(versions string) bool { return versions != "" && !strings.ContainsAny(versions, "<>!*,~") }

// satisfies reports whether a version is within a range such as ">=1.2,!=1.4.0,<2".
func satisfies(version, versions string) bool {
	for clause := range strings.SplitSeq(versions, ",") {
		clause = strings.TrimSpace(clause)
		bound := strings.TrimLeft(clause, "<>=!~ ")
		if bound == "" || bound == anyVersion || version == anyVersion {
			continue
		}
		order, holds := compareVersions(version, bound), false
		switch strings.TrimSpace(strings.TrimSuffix(clause, bound)) {
		case "", "=", "==":
			holds = order == 0
		case "!=":
			holds = order != 0
		case "<":
			holds = order < 0
		case "<=":
			holds = order <= 0
		case ">":
			holds = order > 0
		case ">=":
			holds = order >= 0
		case "~=":
			holds = order >= 0 && strings.HasPrefix(version, bound[:strings.LastIndexByte(bound, '.')+1])
		}
		if !holds {
			return false
		}
	}
	return true
}
