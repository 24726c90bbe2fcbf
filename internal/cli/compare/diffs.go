package compare

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// compareDiffs compares what each side would make of the host. How a diff is headed and laid out does not count.
func (p *pair) compareDiffs(theirs, ours *call, again []*result) {
	s := callSides(theirs, ours, again, func(c *call) any { return thaw(c.diff) })
	theirParts, ourParts := s.theirs.(*value.Dict), s.ours.(*value.Dict)
	if p.noLog || ours.quiet || theirParts.Has(withheld) || ourParts.Has(withheld) {
		p.gap(p.host, p.ours, GapDiff)
		return
	}
	for name, v := range theirParts.All() {
		part := s.key(name)
		switch {
		case literal(v) == literal(part.ours):
		case name == content && p.ours.module == "hostname": // Ansible's is no file, and only repeats the argument
		case name == content && ourParts.Has(name):
			p.compareTexts(KindDiff, name, part, excuseContent(p.ours.module, text(v), text(part.ours)))
		default:
			p.compareTexts(KindDiff, name, part, excuseAttribute(name, text(v), text(part.ours)))
		}
	}
	if extra := slices.DeleteFunc(ourParts.Names(), theirParts.Has); len(extra) > 0 {
		p.report(detail{kind: KindDiff, ansible: "(absent)", muster: p.masker(p.secret).Text(strings.Join(extra, ", ")), excuse: byRicher})
	}
}

// The parts of an outcome that are no attribute.
const (
	content  = "content"
	summary  = "summary"
	withheld = "withheld"
)

// outcomeOf returns what a result's diff says will be new: the content, the attributes by name, a tool's own summary.
func outcomeOf(diff any) *value.Dict {
	parts := &value.Dict{}
	extend := func(name, more string) {
		before, _ := parts.At(name).(string)
		parts.Set(name, before+more)
	}
	for _, item := range value.Items(diff) {
		d, _ := item.(*value.Dict)
		if slices.ContainsFunc([]string{"src_binary", "dst_binary", "src_larger", "dst_larger"}, d.Has) {
			parts.Set(withheld, true)
		}
		if prepared, _ := d.At("prepared").(string); prepared != "" {
			extend(summary, prepared)
		}
		switch after := d.At("after").(type) {
		case *value.Dict:
			for name, v := range after.All() {
				if before, had := d.Dict("before").Get(name); !had || literal(before) != literal(v) {
					parts.Set(name, v)
				}
			}
		case string:
			if before, _ := d.At("before").(string); before != after {
				extend(content, after)
			}
		}
	}
	return parts
}
