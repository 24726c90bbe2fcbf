package galaxy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// anyVersion is the range that all versions are in, and the version of a collection that states none.
const anyVersion = "*"

func isSemantic(version string) bool {
	return regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`).MatchString(version)
}

// splitVersion reads numbers with dots, such as 1.2 or 2024.03.02, and then perhaps the rest of a semantic version.
func splitVersion(version string) (release, prerelease string) {
	version = strings.TrimLeft(strings.TrimSpace(version), "vV")
	version, _, _ = strings.Cut(version, "+")
	release, prerelease, _ = strings.Cut(version, "-")
	if prerelease == "" || strings.Trim(release, "0123456789.") != "" || strings.Count(release, ".") < 2 && strings.Trim(prerelease, "0123456789-") == "" {
		return version, "" // a tag such as release-10 or 2024-03-02
	}
	return release, prerelease
}

// compareVersions has the order of semantic versions, and extends it to the tags of roles, which may be anything.
func compareVersions(a, b string) int {
	releaseA, preA := splitVersion(a)
	releaseB, preB := splitVersion(b)
	switch order := slices.CompareFunc(fields(releaseA), fields(releaseB), compareFields); {
	case order != 0:
		return order
	case preA == "" || preB == "":
		return cmp.Compare(preB, preA)
	}
	return slices.CompareFunc(strings.Split(preA, "."), strings.Split(preB, "."), func(a, b string) int {
		if isNumber(a) != isNumber(b) {
			return compareFields(b, a)
		}
		return compareFields(a, b)
	})
}

// fields returns the numbers and words of a release, without the zeros at its end.
func fields(release string) (all []string) {
	for word := range strings.FieldsFuncSeq(release, func(r rune) bool { return strings.ContainsRune(".-_", r) }) {
		for word != "" {
			end := strings.IndexFunc(word, func(r rune) bool { return isNumber(string(r)) != isNumber(word[:1]) })
			if end <= 0 {
				end = len(word)
			}
			all, word = append(all, word[:end]), word[end:]
		}
	}
	for len(all) > 1 && strings.Trim(all[len(all)-1], "0") == "" {
		all = all[:len(all)-1]
	}
	return all
}

func isNumber(field string) bool { return strings.Trim(field, "0123456789") == "" }

// compareFields puts words before numbers, so that a tag such as "old" is not taken for the latest.
func compareFields(a, b string) int {
	switch {
	case isNumber(a) && isNumber(b):
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(len(a)-len(b), cmp.Compare(a, b))
	case isNumber(a):
		return 1
	case isNumber(b):
		return -1
	}
	return cmp.Compare(a, b)
}

func isPrerelease(version string) bool {
	_, prerelease := splitVersion(version)
	return prerelease != ""
}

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
