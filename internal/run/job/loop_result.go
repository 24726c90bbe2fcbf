package job

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
)

// summed returns the result of a loop, from those of its items.
func summed(items []*Result) *Result {
	all, written := make([]any, len(items)), make([]*value.Origin, len(items))
	r := newResult("results", &value.List{Items: all}, "changed", false, "failed", false, "msg", "All items completed")
	r.looped, r.items = true, items
	for i, item := range items {
		all[i], written[i] = item.Values, item.written
		// Since ansible-core 2.21, one item for which these are true excuses the whole loop.
		r.Policy.IgnoreErrors = r.Policy.IgnoreErrors || item.Policy.IgnoreErrors
		r.Policy.IgnoreUnreachable = r.Policy.IgnoreUnreachable || item.Policy.IgnoreUnreachable
		if r.Policy.NoLog = r.Policy.NoLog || item.Policy.NoLog; item.unreachable {
			r.unreachable, r.Delegate = true, item.Delegate
		}
		r.Secret, r.Changes = r.Secret || item.Secret, append(r.Changes, item.Changes...)
		if r.Acted = r.Acted || item.Acted; item.is("changed") {
			r.Values.Set("changed", true)
		}
		if item.is("failed") {
			r.Values.Update(value.DictOf("failed", true, "msg", "One or more items failed"))
		}
		if r.failure == nil && (item.Failed() || item.unreachable) {
			r.failure, r.Delegate = item.failure, item.Delegate
		}
		for _, key := range warningKeys {
			if notes := value.Items(item.Values.At(key)); len(notes) > 0 {
				r.Values.Set(key, &value.List{Items: append(value.Items(r.Values.At(key)), notes...)})
			}
		}
	}
	r.excused = r.is("failed") && !slices.ContainsFunc(items, (*Result).Failed)
	r.written = value.Derived(slices.Compact(written)...)
	// A loop proves as much as the weakest of the items that ran.
	ran := slices.DeleteFunc(slices.Clone(items), func(item *Result) bool { return item.is("skipped") })
	if len(ran) > 0 {
		r.Evidence = slices.MinFunc(ran, func(a, b *Result) int { return int(a.Evidence) - int(b.Evidence) }).Evidence
	} else if len(items) > 0 {
		r.Values.Update(value.DictOf("skipped", true, "msg", "All items skipped"))
		r.Skip, r.condition = items[0].Skip, items[0].condition
	}
	if r.unreachable {
		r.Values.Set("unreachable", true)
	}
	return r
}
