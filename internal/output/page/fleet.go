package page

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/output/standing"
)

// hostsAtOnce is how many hosts the fleet's page has in sight.
const hostsAtOnce = 100

// fleetView is the part of the fleet that the page asks for.
type fleetView struct {
	Totals    standing.Totals     `json:"totals"`
	Schedules []standing.Schedule `json:"schedules"`
	// Hosts are those from Offset, of so many Matching.
	Hosts    []*standing.Host `json:"hosts"`
	Matching int              `json:"matching"`
	Offset   int              `json:"offset"`
	Step     int              `json:"step"`
}

// selectHosts keeps those that are as "only" says, and have each word of "q" in their name, a schedule, a task or a failure.
func selectHosts(hosts []*standing.Host, query url.Values) fleetView {
	view, words := fleetView{Totals: standing.Count(hosts), Step: hostsAtOnce}, strings.Fields(strings.ToLower(query.Get("q")))
	hosts = slices.DeleteFunc(hosts, func(h *standing.Host) bool {
		t := standing.Count([]*standing.Host{h})
		if n, known := map[string]int{"failing": t.Failing, "drifted": t.Drifted, "in_order": t.InOrder, "unwatched": t.Unwatched}[query.Get("only")]; known && n == 0 {
			return true
		}
		return len(words) > 0 && !hasAll(searchText(h), words)
	})
	offset, _ := strconv.Atoi(query.Get("offset")) // or else the start
	view.Matching, view.Offset = len(hosts), max(0, min(offset, (len(hosts)-1)/hostsAtOnce*hostsAtOnce))
	view.Hosts = hosts[view.Offset:min(len(hosts), view.Offset+hostsAtOnce)]
	return view
}

func hasAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func searchText(h *standing.Host) string {
	texts, failures := []string{h.Name, string(h.Last.Outcome)}, []*standing.Failure{h.Last.Failure}
	for _, w := range h.Watches {
		texts, failures = append(texts, w.Schedule), append(failures, w.Failure)
		for _, d := range w.Drift {
			texts = append(append(texts, d.Task), d.Changes...)
		}
	}
	for _, f := range failures {
		if f != nil {
			texts = append(texts, f.Task, f.Message)
		}
	}
	return strings.ToLower(strings.Join(texts, "\n"))
}
