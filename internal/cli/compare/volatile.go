package compare

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// window is the time in which both sides ran.
type window struct{ from, to time.Time }

// skew is how far a host's clock may be from the controller's.
const skew = time.Minute

type patterns struct{ clock, packedClock, epoch, temporary, token *regexp.Regexp }

var compiled = sync.OnceValue(func() patterns {
	return patterns{
		clock:       regexp.MustCompile(`(^|[^\d:+]|\d{4}-\d\d-\d\d[:-])(\d\d):(\d\d)(?::\d\d(?:[.,]\d+)?)?`),
		packedClock: regexp.MustCompile(`(20\d\d-?[01]\d-?[0-3]\d[T_-]?)(\d\d)[_-]?(\d\d)(?:[_-]?\d\d(?:\d{6})?)?`),
		epoch:       regexp.MustCompile(`\d{10,}(?:\.\d+)?`),
		temporary:   regexp.MustCompile(`(?:muster-compare-\d+/)?ansible-(?:local|tmp)-\d[\w.-]*|/tmp/(?:tmp|ansible\.)[a-z\d_]{8}\b`),
		token:       regexp.MustCompile(`[\pL\pN]+|(?s:.)`),
	}
})

// steady returns text without the temporary paths and the readings of the clock that it has. Any other time stays.
func (w window) steady(text string) string {
	p := compiled()
	text = p.temporary.ReplaceAllString(text, "<temporary>")
	text = p.epoch.ReplaceAllStringFunc(text, func(number string) string {
		if seconds, _ := strconv.ParseInt(number[:10], 10, 64); seconds >= w.from.Add(-skew).Unix() && seconds <= w.to.Add(skew).Unix() {
			return "<epoch>"
		}
		return number
	})
	for _, pattern := range []*regexp.Regexp{p.packedClock, p.clock} {
		text = pattern.ReplaceAllStringFunc(text, func(found string) string {
			parts := pattern.FindStringSubmatch(found)
			hour, _ := strconv.Atoi(parts[2])
			minute, _ := strconv.Atoi(parts[3])
			if zone := w.zoneOf(time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute); zone != "" {
				return parts[1] + "<time " + zone + ">"
			}
			return found
		})
	}
	return text
}

// zoneOf names where the clock showed a time of day during the window, so that a wrong zone remains a difference.
func (w window) zoneOf(clock time.Duration) string {
	from := w.from.Add(-skew).Truncate(time.Minute)
	showed := func(offset, period time.Duration) bool {
		since := (clock - offset - time.Duration(from.UnixNano())) % period
		return (since+period)%period <= w.to.Add(skew).Sub(from)
	}
	switch _, local := from.Zone(); {
	case showed(0, 24*time.Hour):
		return "in UTC"
	case showed(time.Duration(local)*time.Second, 24*time.Hour):
		return "here"
	case showed(0, 30*time.Minute):
		return "elsewhere"
	}
	return ""
}

// varies reports whether Ansible's text departs from muster's only where muster's own runs depart from each other.
func varies(theirs string, ours []string) bool {
	lines := func(text string) []string { return strings.Split(text, "\n") }
	words := func(text string) []string { return strings.Split(text, " ") }
	return variesBy(theirs, ours, lines, words, tokens)
}

func tokens(text string) []string { return compiled().token.FindAllString(text, -1) }

// variesBy cuts the texts ever finer, for as long as they have as many pieces each.
func variesBy(theirs string, ours []string, cuts ...func(string) []string) bool {
	if slices.Contains(ours, theirs) {
		return true
	}
	if allEqual(ours) {
		return false
	}
	pieces, samples := cuts[0](theirs), make([][]string, len(ours))
	for i, text := range ours {
		samples[i] = cuts[0](text)
	}
	if len(cuts) == 1 || slices.ContainsFunc(samples, func(sample []string) bool { return len(sample) != len(pieces) }) {
		return sharesEnds(pieces, samples)
	}
	for i, piece := range pieces {
		if !variesBy(piece, column(samples, func([]string) int { return i }), cuts[1:]...) {
			return false
		}
	}
	return true
}

// sharesEnds reports whether pieces start and end with all that the samples agree on there.
func sharesEnds(pieces []string, samples [][]string) bool {
	shortest := len(slices.MinFunc(samples, func(a, b []string) int { return len(a) - len(b) }))
	head, tail := 0, 0
	for head < shortest && allEqual(column(samples, func([]string) int { return head })) {
		head++
	}
	for head+tail < shortest && allEqual(column(samples, func(sample []string) int { return len(sample) - 1 - tail })) {
		tail++
	}
	first := samples[0]
	return len(pieces) >= head+tail && slices.Equal(pieces[:head], first[:head]) && slices.Equal(pieces[len(pieces)-tail:], first[len(first)-tail:])
}

func column(rows [][]string, index func(row []string) int) []string {
	cells := make([]string, len(rows))
	for i, row := range rows {
		cells[i] = row[index(row)]
	}
	return cells
}

func allEqual[T comparable](values []T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return v != values[0] })
}

// reordered reports whether two texts have the same words and signs.
func reordered(a, b string) bool {
	count := func(text string) map[string]int {
		n := map[string]int{}
		for _, token := range tokens(text) {
			n[token]++
		}
		return n
	}
	return maps.Equal(count(a), count(b))
}
