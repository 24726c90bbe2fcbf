package compare

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/secret/mask"
)

// absent stands for an argument or an attribute that a side does not have.
type absent struct{}

// sides are the values that one thing has under Ansible, under muster, and in muster's repeats.
type sides struct {
	theirs, ours any
	again        []any
}

// part returns the same part of each.
func (s sides) part(of func(any) any) sides {
	inner := sides{theirs: of(s.theirs), ours: of(s.ours)}
	for _, v := range s.again {
		inner.again = append(inner.again, of(v))
	}
	return inner
}

func (s sides) key(name string) sides {
	return s.part(func(v any) any {
		if d, _ := v.(*value.Dict); d.Has(name) {
			return d.At(name)
		}
		return absent{}
	})
}

func (s sides) index(i int) sides {
	return s.part(func(v any) any {
		if list, ok := v.(*value.List); ok && i < len(list.Items) {
			return list.Items[i]
		}
		return absent{}
	})
}

// callSides returns something of each run's call.
func callSides(theirs, ours *call, again []*result, of func(*call) any) sides {
	s := sides{theirs: of(theirs), ours: of(ours)}
	for _, r := range again {
		if r.call != nil {
			s.again = append(s.again, of(r.call))
		}
	}
	return s
}

func (p *pair) compareArguments(theirs, ours *call, again []*result) {
	if theirs.args != ours.args {
		p.compareValues(KindArguments, "", callSides(theirs, ours, again, func(c *call) any { return thaw(c.args) }))
	}
	p.compareValues(KindArguments, "delegate_to", callSides(theirs, ours, again, func(c *call) any { return c.machine }))
	p.compareValues(KindArguments, "check_mode", callSides(theirs, ours, again, func(c *call) any { return !c.real }))
}

// compareValues reports the smallest parts in which two values differ.
func (p *pair) compareValues(kind Kind, field string, s sides) {
	theirDict, _ := s.theirs.(*value.Dict)
	ourDict, _ := s.ours.(*value.Dict)
	theirList, _ := s.theirs.(*value.List)
	ourList, _ := s.ours.(*value.List)
	switch {
	case literal(s.theirs) == literal(s.ours):
	case field != "" && (p.hidden() || !p.ShowSecrets && namesSecret().MatchString(field)): // the keys inside may be secrets too
		p.compareTexts(kind, field, s, excuse{})
	case theirDict != nil && ourDict != nil:
		for _, name := range slices.Compact(slices.Sorted(slices.Values(append(theirDict.Names(), ourDict.Names()...)))) {
			p.compareValues(kind, strings.TrimPrefix(field+"."+name, "."), s.key(name))
		}
	case theirList != nil && ourList != nil && len(theirList.Items) == len(ourList.Items) && !p.unordered:
		for i := range ourList.Items {
			p.compareValues(kind, fmt.Sprintf("%s[%d]", field, i), s.index(i))
		}
	default:
		p.compareTexts(kind, field, s, excuse{})
	}
}

// namesSecret matches the parameters whose values a Python module would keep out of its own output.
var namesSecret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)pass(wd|word|phrase)?\b|pass(wd|word)?_|secret|token|credential|authorization|(api|access|private|auth)[_-]?key`)
})

// compareTexts reports two values as wholes. Listed is the manual's excuse for them, if it has one.
func (p *pair) compareTexts(kind Kind, field string, s sides, listed excuse) {
	spell := literal
	if _, ok := s.theirs.(string); ok && value.TypeName(s.ours) == "str" {
		spell = text
	}
	theirs, ours := p.window.steady(spell(s.theirs)), []string{p.window.steady(spell(s.ours))}
	for _, v := range s.again {
		ours = append(ours, p.window.steady(spell(v)))
	}
	d := detail{kind: kind, field: field, excuse: listed}
	switch {
	case theirs == ours[0]:
		d.excuse = byClock
	case varies(theirs, ours):
		d.excuse = byChance
	case p.unordered && reordered(theirs, ours[0]):
		d.excuse = byOrder
	}
	switch {
	case p.noLog:
		d.field, d.hidden = "", "no_log"
	case p.hidden() || !p.ShowSecrets && (namesSecret().MatchString(field) || holdsNamedSecret(s.theirs) || holdsNamedSecret(s.ours)):
		d.field, d.hidden = p.masker(true).Text(field), "secret"
		if p.ours.module == "set_fact" && (s.theirs == absent{} || s.ours == absent{}) {
			d.field = "" // the name itself was computed
		}
	case value.TypeName(s.theirs) == "str" && value.TypeName(s.ours) == "str" && strings.Contains(theirs+ours[0], "\n"):
		d.field = p.masker(false).Text(field)
		p.excerpt(&d, text(s.theirs), text(s.ours), ours[1:])
	default:
		m := p.masker(false)
		d.field = m.Text(field)
		d.ansible, d.muster = contrast(literal(masked(m, s.theirs)), literal(masked(m, s.ours)))
	}
	if d.field == playbook.FreeForm {
		d.field = "(free form)"
	}
	p.report(d)
}

func holdsNamedSecret(v any) bool {
	switch v := v.(type) {
	case *value.List:
		return slices.ContainsFunc(v.Items, holdsNamedSecret)
	case *value.Dict:
		return slices.ContainsFunc(v.Entries(), func(e value.Entry) bool {
			return namesSecret().MatchString(value.Str(e.Key)) || holdsNamedSecret(e.Value)
		})
	}
	return false
}

// maxLines bounds the lines that are shown of each side.
const maxLines = 6

// excerpt fills in the lines in which two texts differ, each with its number. It passes over those that differ on
// every run, unless there are no others.
func (p *pair) excerpt(d *detail, theirs, ours string, again []string) {
	lines := func(text string) []string { return slices.Collect(strings.Lines(text)) }
	left, right := lines(theirs), lines(ours)
	hunks := lcs.DiffLines(left, right)
	if d.excuse == (excuse{}) {
		steadyLeft, steadyRight, samples := lines(p.window.steady(theirs)), lines(p.window.steady(ours)), [][]string{}
		for _, text := range again {
			if sample := lines(text); len(sample) == len(right) {
				samples = append(samples, sample)
			}
		}
		hunks = slices.DeleteFunc(lcs.DiffLines(steadyLeft, steadyRight), func(h lcs.Diff) bool {
			mine := []string{strings.Join(steadyRight[h.ReplStart:h.ReplEnd], "")}
			for _, sample := range samples {
				mine = append(mine, strings.Join(sample[h.ReplStart:h.ReplEnd], ""))
			}
			return varies(strings.Join(steadyLeft[h.Start:h.End], ""), mine)
		})
	}
	var shown [2][]string
	m := p.masker(false)
	for _, h := range hunks {
		for i := range max(h.End-h.Start, h.ReplEnd-h.ReplStart) {
			var both [2]string
			if h.Start+i < h.End {
				both[0] = literal(m.Text(left[h.Start+i]))
			}
			if h.ReplStart+i < h.ReplEnd {
				both[1] = literal(m.Text(right[h.ReplStart+i]))
			}
			both[0], both[1] = contrast(both[0], both[1])
			for side, start := range []int{h.Start, h.ReplStart} {
				if both[side] != "" {
					shown[side] = append(shown[side], fmt.Sprintf("line %d: %s", start+i+1, both[side]))
				}
			}
		}
	}
	for side, all := range shown {
		if len(all) > maxLines {
			shown[side] = append(all[:maxLines], fmt.Sprintf("and %d more", len(all)-maxLines))
		}
	}
	d.ansible, d.muster = cmp.Or(strings.Join(shown[0], "\n"), "(no such lines)"), cmp.Or(strings.Join(shown[1], "\n"), "(no such lines)")
}

func masked(m mask.Masker, v any) any {
	if v == (absent{}) {
		return v
	}
	return m.Value(v)
}

// literal spells a value so that its type shows.
func literal(v any) string {
	if v == (absent{}) {
		return "(absent)"
	}
	return value.JSON(v, value.JSONStyle{Unicode: true})
}

// text is [literal], but leaves a string as it is.
func text(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return literal(v)
}

// maxWidth bounds the characters that are shown of a value or a line, and lead those before the first that differs.
const maxWidth, lead = 300, 60

func shorten(text string) string {
	if runes := []rune(text); len(runes) > maxWidth {
		return string(runes[:maxWidth]) + "…"
	}
	return text
}

// contrast shortens two texts to where they begin to differ.
func contrast(a, b string) (string, string) {
	left, right, same := []rune(a), []rune(b), 0
	for same < min(len(left), len(right)) && left[same] == right[same] {
		same++
	}
	if same > lead && max(len(left), len(right)) > maxWidth {
		a, b = "…"+string(left[same-lead:]), "…"+string(right[same-lead:])
	}
	return shorten(a), shorten(b)
}
