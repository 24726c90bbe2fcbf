package test

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

// compareVersions reads each version as a tuple that sorts as the version does.
func compareVersions(c jinja.Call) any {
	if c.Args[3] != nil && c.Args[4] != nil {
		jinja.Failf("Cannot specify both 'strict' and 'version_type'")
	} else if !c.Bool(0) {
		jinja.Failf("Input version value cannot be empty")
	} else if !c.Bool(1) {
		jinja.Failf("Version parameter to compare against cannot be empty")
	}
	for i, version := range c.Args[:2] {
		if data, ok := version.(value.Bytes); ok {
			c.Args[i] = string(data)
		}
	}
	kind := c.StringOr(4, "loose")
	if c.Bool(3) {
		kind = "strict"
	}
	read := map[string]func(string) value.Tuple{
		"loose": plugin.LooseVersion, "strict": strict, "semver": semantic, "semantic": semantic, "pep440": pep440,
	}[kind]
	if read == nil {
		jinja.Failf("Invalid version type (%s). Must be one of 'loose', 'strict', 'semver', 'semantic', 'pep440'", kind)
	}
	operators := []string{"==", "=", "eq", "<", "lt", "<=", "le", ">", "gt", ">=", "ge", "!=", "<>", "ne"}
	i := slices.Index(operators, c.Show(2))
	if i < 0 {
		jinja.Failf("Invalid operator type (%s). Must be one of '%s'", c.Show(2), strings.Join(operators, "', '"))
	}
	var holds bool
	operator := strings.Fields("== == == < < <= <= > > >= >= != != !=")[i]
	if err := jinja.Try(func() { holds = c.Compare(operator, int64(c.Order(read(c.Show(0)), read(c.Show(1)))), int64(0)) }); err != nil {
		jinja.Failf("Version comparison failed: %w", err)
	}
	return holds
}

func match(pattern, text, kind string) []string {
	groups := plugin.Groups(pattern, text)
	if groups == nil {
		jinja.Failf("invalid %s '%s'", kind, text)
	}
	return groups
}

func strict(text string) value.Tuple {
	g := match(`(?a)(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?`, text, "version number")
	return value.Tuple{plugin.VersionPart(g[0]), plugin.VersionPart(g[1]), plugin.VersionPart(g[2]), cmp.Or(g[3], "final"), plugin.VersionPart(g[4])}
}

// ranked makes numbers and words comparable: numbers come first, or else last.
func ranked(labels []string, numbersFirst bool) value.Tuple {
	return jinja.Map(labels, func(label string) any {
		return value.Tuple{jinja.IsNumber(plugin.VersionPart(label)) != numbersFirst, plugin.VersionPart(label)}
	})
}

func semantic(text string) value.Tuple {
	const number, labels = `(0|[1-9]\d*)`, `[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`
	g := match(`(?a)`+number+`\.`+number+`\.`+number+`(?:-(`+labels+`))?(?:\+`+labels+`)?`, text, "semantic version")
	return value.Tuple{plugin.VersionPart(g[0]), plugin.VersionPart(g[1]), plugin.VersionPart(g[2]), g[3] == "", ranked(strings.Split(g[3], "."), true)}
}

func pep440(text string) value.Tuple {
	g := match(`(?a)\s*v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?`+
		`(-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?([-_.]?dev[-_.]?(\d*))?(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?\s*`,
		strings.ToLower(text), "version")
	release := jinja.Map(strings.Split(g[1], "."), plugin.VersionPart)
	for len(release) > 0 && release[len(release)-1] == int64(0) {
		release = release[:len(release)-1]
	}
	stage, isPost, isDev := "final", g[4] != "", g[7] != ""
	if g[2] != "" {
		stage = min(g[2][:1], "c")
	} else if isDev && !isPost {
		stage = ""
	}
	var dev any = math.Inf(1)
	if isDev {
		dev = plugin.VersionPart(g[8])
	}
	local := strings.FieldsFunc(g[9], func(r rune) bool { return strings.ContainsRune("-_.", r) })
	return value.Tuple{plugin.VersionPart(g[0]), value.Tuple(release), stage, plugin.VersionPart(g[3]), isPost, plugin.VersionPart(g[5] + g[6]), dev, ranked(local, false)}
}
