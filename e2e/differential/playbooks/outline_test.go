package playbooks

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
)

var (
	bannerPattern = regexp.MustCompile(`^((?:PLAY|TASK|RUNNING HANDLER) \[.*\]) \**$`)
	resultPattern = regexp.MustCompile(`^(ok|changed|skipping|fatal|failed|FAILED - RETRYING): \[([^] ]+)`)
	// labelPattern parts a result around its delegate.
	labelPattern    = regexp.MustCompile(`^((?:.*] )??\w+: \[[^] ]+)((?: -> (?:\{\{.*?}}|[^]]*))?)(].*)$`)
	includedPattern = regexp.MustCompile(`^(included: \S+) for (.*?)(?: => .*)?$`)
	byHostPattern   = regexp.MustCompile(`^(PLAY \[.*?]) ([A-Z ]+ \[.*?]) ([a-z]+: \[.*)$`)
	// newKeys are those that results have since ansible-core 2.21.
	newKeys = regexp.MustCompile(`"((changed|break)_when_result|\w+_suppressed_exception)":[^,}]*,|,"((changed|break)_when_result|\w+_suppressed_exception)":[^,}]*`)
	// Since 2.21, too, the result of a loop has no skipped that is false, and every result has failed.
	falseOrAbsent = strings.NewReplacer(`"r.skipped":false`, `"r.skipped":"-"`, `"r.failed":false`, `"r.failed":"-"`)
	recapPattern  = regexp.MustCompile(`^\S+ +: ok=|^\t\S+: +\{`)
)

// outline reduces a run to what has to agree: each result with what it printed, the recap and the exit code. Where the
// order of the hosts is not defined, it gives each host's results apart.
func outline(output string, code int, ordered bool) []string {
	var all, recap []string
	var round []result
	byHost := map[string][]string{}
	var play, task string
	for output != "" {
		line, rest, _ := strings.Cut(output, "\n")
		if strings.HasSuffix(line, " => {") {
			if body, after, whole := strings.Cut(rest, "\n}\n"); whole {
				line, rest = line+body+"}", after
			}
		}
		output = rest
		if banner := bannerPattern.FindStringSubmatch(line); banner != nil {
			all, round, task = append(append(all, settled(round)...), banner[1]), nil, banner[1]
			if strings.HasPrefix(task, "PLAY") {
				play = task
			}
		} else if match := resultPattern.FindStringSubmatch(line); match != nil {
			r := result{match[2], essence(line)}
			if round = append(round, r); !r.isRetry() { // which may come before its banner
				byHost[r.host] = append(byHost[r.host], play+" "+task+" "+r.line)
			}
		} else if strings.HasPrefix(line, "included: ") || strings.HasPrefix(line, "skipping: no hosts") {
			// Under no_log, Ansible censors an item even where there is no loop.
			all, round = append(append(all, settled(round)...), strings.TrimSuffix(line, " => (item=(censored due to no_log))")), nil
		} else if recapPattern.MatchString(line) {
			recap = append(recap, strings.Join(strings.Fields(line), " "))
		}
	}
	if all = append(all, settled(round)...); !ordered {
		all = nil
		for _, host := range slices.Sorted(maps.Keys(byHost)) {
			all = append(all, byHost[host]...)
		}
	}
	return append(append(all, recap...), fmt.Sprint("exit ", code))
}

type result struct{ host, line string }

func (r result) isRetry() bool { return strings.HasPrefix(r.line, "FAILED - RETRYING") }

// settled returns the lines of one task. In Ansible those of items and retries may overtake another host's, so then
// they are sorted by host.
func settled(round []result) []string {
	if slices.ContainsFunc(round, func(r result) bool { return r.isRetry() || strings.Contains(r.line, "(item=") }) {
		slices.SortStableFunc(round, func(a, b result) int { return strings.Compare(a.host, b.host) })
	}
	return jinja.Map(round, func(r result) string { return r.line })
}

// essence returns a result on one line. Of a failure it keeps only a message that the playbook wrote.
func essence(line string) string {
	line, _, _ = strings.Cut(line, "Result was: ")
	state, body, has := strings.Cut(strings.TrimSpace(line), " => {")
	var compact bytes.Buffer
	if !has || json.Compact(&compact, []byte("{"+body)) != nil {
		return strings.TrimSpace(line)
	}
	if !strings.HasPrefix(state, "fa") {
		return state + " " + falseOrAbsent.Replace(newKeys.ReplaceAllString(compact.String(), ""))
	}
	var failure struct{ Msg string }
	if json.Unmarshal(compact.Bytes(), &failure) == nil && strings.HasPrefix(failure.Msg, "said ") {
		return state + " " + failure.Msg
	}
	return state
}

// parting returns the place of the first line in which two outlines differ, or -1. Each ends in its only exit code.
func parting(a, b []string) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return i
		}
	}
	return -1
}

func exit(outline []string) string { return strings.TrimPrefix(outline[len(outline)-1], "exit ") }

// step is a result in an outline, with the banners above it.
type step struct{ play, task, host, line string }

// steps returns the results in an outline of either kind.
func steps(outline []string) (all []step) {
	var at step
	for _, line := range outline {
		if parts := byHostPattern.FindStringSubmatch(line); parts != nil {
			at.play, at.task, line = parts[1], parts[2], parts[3]
		}
		if result := resultPattern.FindStringSubmatch(line); result != nil {
			all = append(all, step{at.play, at.task, result[2], line})
		} else if strings.HasPrefix(line, "PLAY") {
			at.play = line
		} else if bannerPattern.MatchString(line + " ") {
			at.task = line
		} else if inclusion := includedPattern.FindStringSubmatch(line); inclusion != nil {
			for host := range strings.SplitSeq(inclusion[2], ", ") {
				all = append(all, step{at.play, at.task, host, inclusion[1]})
			}
		}
	}
	return all
}

func (s step) lost() bool      { return strings.HasPrefix(s.line, "fa") }
func (s step) changed() bool   { return strings.HasPrefix(s.line, "changed") }
func (s step) isItem() bool    { return strings.Contains(s.line, "(item=") }
func (s step) isHandler() bool { return strings.HasPrefix(s.task, "RUNNING HANDLER") }
