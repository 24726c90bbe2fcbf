package playbooks

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/muster/muster/internal/lang/jinja"
)

// avoided holds the differences that are meant, each under some words of its line in the manual. The generator keeps
// clear of these, and names them in a comment where it does.
var avoided = map[string]string{
	"clearedInBlock":     "`clear_host_errors` leaves a host that waits for a rescue",
	"fatalRescue":        "A rescue recovers every host from `any_errors_fatal`",
	"freeRunOnce":        "`run_once` means nothing under `free`",
	"handlerBlocks":      "A block in a file that a handler includes",
	"lateTolerance":      "`max_fail_percentage` also stops a play",
	"limitedToLocalhost": "`--limit localhost`",
	"refreshingHandler":  "`refresh_inventory` in a handler",
	"retriedFacts":       "`cacheable` holds",
	"portKeyword":        "`ansible_port` gives the keyword `port`",
	"skippedAlways":      "`--skip-tags always`",
	"staleName":          "A task's name is evaluated each time",
}

// excused holds the other differences that are meant, likewise.
var excused = map[string]func(*trial) bool{
	"Nor does it bring a host back into the play": func(c *trial) bool {
		hasStepsLeft := c.uses("always:") || c.uses("force_handlers: true") || c.uses("--force-handlers")
		return c.uses("meta: clear_host_errors") && (c.agreesOn(`included: .*\(item=`) && c.lostHostReturns("FAILED!") ||
			hasStepsLeft && (c.uses("always:") && c.agreesOn(`(?s)\n(fatal|failed): .*\nTASK \[meta]`) || c.failedHostGoesOn("") || c.lostHostReturns("UNREACHABLE!")))
	},
	delegateLabel: func(c *trial) bool { return slices.Equal(c.got, c.want) },
	"ends the run when it meets a host that is unreachable": func(c *trial) bool {
		got, want, _ := c.parting()
		stops := c.agreesOn("UNREACHABLE|\nfailed: ") &&
			(recapPattern.MatchString(got) && strings.HasPrefix(want, "PLAY") || want == "exit 2" && c.uses("max_fail_percentage"))
		return (c.uses("run_once: true") || c.uses("any_errors_fatal: true")) && (stops || c.stopsEarly("UNREACHABLE")) && c.got[len(c.got)-1] == "exit 4"
	},
	"unless `ignore_unreachable` excuses that": func(c *trial) bool {
		return (c.uses("run_once: true") || c.uses("any_errors_fatal: true")) && c.uses("ignore_unreachable: true") && c.agreesOn(`(UNREACHABLE!|\nfailed: .*)(\n(skipping|ok|changed): .*)*$`)
	},
	"does not undo a failure": func(c *trial) bool {
		got, want, _ := c.parting()
		goesOn := c.failedHostGoesOn(`\nTASK \[(r\d : )?meta].*\nPLAY `)
		// An outline that goes host by host has no line for meta.
		goesOn = goesOn || strings.HasPrefix(want, "PLAY [all] TASK [debug]") && c.hasFile("", `always:\s+- meta: end_`) && c.failedHostGoesOn("")
		// Where all the hosts of a batch have failed, muster ends the run.
		goesOn = goesOn || c.hasFile("", `(?s)always:.*meta: end_`) && c.got[len(c.got)-1] == "exit 2" &&
			(recapPattern.MatchString(got) && strings.HasPrefix(want, "PLAY") && c.agreesOn(`(?s)(fatal|failed): .*meta]$`) || c.stopsEarly("FAILED!"))
		return c.uses("meta: end_", "always:") && (goesOn || got == "exit 2" && want == "exit 0" && c.agreesOn(`failed=[1-9]`))
	},
	"whose name comes from a host's variables may import": func(c *trial) bool {
		got, _, _ := c.parting()
		return c.uses("if inventory_hostname ==", "import_tasks") && strings.HasPrefix(got, "included: ") && c.want[len(c.want)-1] == "exit 2"
	},
	"The innermost value of a keyword wins": func(c *trial) bool {
		got, want, _ := c.parting()
		otherDelegate := got != want && anyDelegate.ReplaceAllString(got, "]") == anyDelegate.ReplaceAllString(want, "]")
		otherDefault := (c.dependencyHasDefaults() || strings.Contains(got+want, `"msg":"default`)) && anyMessage.ReplaceAllString(got, "") == anyMessage.ReplaceAllString(want, "")
		inRole := c.agreesOn(`\[r\d : \w+]$`) || roleTask.MatchString(got)
		return c.uses("dependencies:", "_role:") && (otherDelegate || otherDefault) && inRole
	},
	"prefers the role's own file": func(c *trial) bool {
		_, want, _ := c.parting()
		// The file from the working folder has one task, which has no name and prints where it is.
		return c.hasFile(`^roles/r\d/\w+/(sub/)*(tasks|handler)\d+`, "import_tasks") && c.uses("-- tasks/") && regexp.MustCompile(`TASK \[r\d : debug]`).MatchString(want) &&
			!slices.ContainsFunc(c.got, func(line string) bool { return strings.Contains(line, `{"msg":"tasks/`) })
	},
	"leaves the handlers notified": func(c *trial) bool {
		got, _, _ := c.parting()
		return c.uses("meta: refresh_inventory", "notify:") && strings.Contains(got, "RUNNING HANDLER")
	},
	"The hosts of nested groups have a fixed order": func(c *trial) bool {
		got, want, _ := c.parting()
		return c.uses("children", "h4.example") && (strings.Contains(got, `["h`) || strings.HasPrefix(got, "included: ")) &&
			slices.Equal(slices.Sorted(slices.Values([]byte(got))), slices.Sorted(slices.Values([]byte(want))))
	},
	"The hosts stay in step after handlers": func(c *trial) bool {
		_, want, _ := c.parting()
		twice := (c.uses("run_once: true") || c.uses("add_host:")) && strings.HasPrefix(want, "TASK [task") && c.agreesOn(regexp.QuoteMeta(want)+`(\n[a-z].*)+\nRUNNING HANDLER`)
		return c.agreesOn("RUNNING HANDLER") && (twice || c.overtaken() || c.agreesByHost())
	},
	"a `group_by` that would put a group inside itself": func(c *trial) bool {
		_, want, _ := c.parting()
		return c.uses("group_by:", "parents:") && c.want[len(c.want)-1] == "exit 1" &&
			(want == "exit 1" && c.agreesOn(`TASK \[.*(group_by|task\d+).*](\n[a-z].*)*$`) || unorderedPattern.Match(txtar.Format(c.project.archive())))
	},
	"`group_by` and `add_host` notify": func(c *trial) bool {
		got, _, _ := c.parting()
		notifying := regexp.MustCompile(`(?s)block:.*(group_by|add_host):.*notify:`)
		return notifying.Match(txtar.Format(c.project.archive())) && strings.Contains(got, "RUNNING HANDLER")
	},
	"shows the items of `group_by` and `add_host` in their order": func(c *trial) bool {
		got, want, _ := c.parting()
		isItem := func(line string) bool { return strings.Contains(line, "(item=") }
		return c.hasFile("", `group_by:|add_host:`) && isItem(got) && isItem(want) && !strings.Contains(got, "{") &&
			slices.Equal(slices.Sorted(slices.Values(c.got)), slices.Sorted(slices.Values(c.want))) &&
			slices.Equal(slices.DeleteFunc(slices.Clone(c.got), isItem), slices.DeleteFunc(slices.Clone(c.want), isItem))
	},
	"A handler that fails in a `flush_handlers` inside a `rescue`": func(c *trial) bool {
		got, want, _ := c.parting()
		host, _, _ := strings.Cut(got, " ")
		uncounted := func(lines []string) string { return failureCounts.ReplaceAllString(strings.Join(lines, "\n"), "") }
		return c.hasFile("", `(?s)rescue:.*meta: flush_handlers`) && strings.Contains(got, "failed=1") && onlyRescued.MatchString(want) &&
			c.agreesOn(`RUNNING HANDLER .*(\n[a-z].*)*\s(fatal|failed): \[`+regexp.QuoteMeta(host)+`[] ]`) && uncounted(c.got) == uncounted(c.want)
	},
	"takes every host through its `always`": func(c *trial) bool {
		got, _, _ := c.parting()
		host := resultPattern.FindStringSubmatch(got)
		ofAnother := strings.HasSuffix(got, "meta]") || host != nil && !c.agreesOn(`(fatal|failed): \[`+regexp.QuoteMeta(host[2])+`[] ]`)
		return c.hasFile("", `(?s)run_once: true.*always:`) && ofAnother && c.agreesOn(`\nTASK .*(\n[a-z].*)*\n(fatal|failed): `) &&
			c.want[len(c.want)-1] == "exit 2" && c.onlyAddsResults()
	},
	"The handlers of a role that another role imports": func(c *trial) bool {
		got, want, _ := c.parting()
		ours, theirs := resultPattern.FindStringSubmatch(got), resultPattern.FindStringSubmatch(want)
		banners := anyBanner.FindAllString(strings.Join(c.got[:parting(c.got, c.want)+1], "\n"), -1)
		if ours == nil || theirs == nil || ours[2] != theirs[2] || banners == nil {
			return false
		}
		role := roleHandler.FindStringSubmatch(banners[len(banners)-1])
		return role != nil && c.hasFile(`^roles/`, `import_role:\s+name: \S*`+role[1]) && strings.Count(string(txtar.Format(c.project.archive())), "_role:") > 1
	},
	"Nor do `end_batch` and `end_play`": func(c *trial) bool {
		got, want, _ := c.parting()
		return c.hasFile("", `(?s)rescue:.*block:.*meta: end_(batch|play)`) && got == "exit 0" && want == "exit 2" &&
			c.agreesOn(`meta]\n`) && c.agreesOn(onlyRescued.String()) && !c.agreesOn(`failed=[1-9]`)
	},
	"`end_host` fails no host": func(c *trial) bool {
		got, want, _ := c.parting()
		stops := strings.HasPrefix(got, "PLAY") && recapPattern.MatchString(want) && c.agreesOn(`(?s)(fatal|failed): .*meta]`)
		host := resultPattern.FindStringSubmatch(got)
		leftOut := host != nil && c.agreesOn(`(?s)(fatal|failed): \[`+regexp.QuoteMeta(host[2])+`[] ].*meta].*\nPLAY `)
		return c.hasFile("", `(?s)rescue:.*block:.*meta: end_host`) && (stops || leftOut) && slices.ContainsFunc(c.want, onlyRescued.MatchString)
	},
	"`end_role` ends the whole role": func(c *trial) bool {
		_, want, _ := c.parting()
		return c.uses("meta: end_role") && c.hasFile(`^roles/`, `(?s)(meta: end_role|include_tasks:).*import_role:`) && c.agreesOn(`TASK \[r\d : meta]`) &&
			(roleTask.MatchString(want) || resultPattern.MatchString(want) && c.agreesOn(roleTask.String()+`(\n[a-z].*)*$`))
	},
	"`end_role` in an `always` section": func(c *trial) bool {
		return c.uses("always:", "meta: end_role") && c.want[len(c.want)-1] == "exit 250" && slices.ContainsFunc(c.want, failurePattern.MatchString)
	},
}

var (
	failurePattern   = regexp.MustCompile(`(fatal|failed): \[`)
	anyDelegate      = regexp.MustCompile(`( -> [^]]*)?]`)
	anyMessage       = regexp.MustCompile(`\{"msg":"[^"]*"}`)
	failureCounts    = regexp.MustCompile(`(failed|rescued)=\d+`)
	anyBanner        = regexp.MustCompile(`(TASK|RUNNING HANDLER) \[[^]]*]`)
	roleHandler      = regexp.MustCompile(`HANDLER \[\S*(r\d) : `)
	onlyRescued      = regexp.MustCompile(`failed=0 .* rescued=[1-9]`)
	delegateTemplate = regexp.MustCompile(` -> \{\{.*}}`)
	roleTask         = regexp.MustCompile(`TASK \[(r\d) : [^]]+]`)
)

// dependencyHasDefaults reports whether the first difference lies in a role that is given module_defaults as a dependency.
func (c *trial) dependencyHasDefaults() bool {
	banners := roleTask.FindAllStringSubmatch(strings.Join(c.got[:parting(c.got, c.want)+1], "\n"), -1)
	return banners != nil && c.hasFile(`/meta/main\.yml$`, `- role: `+banners[len(banners)-1][1]+`\n(    .*\n)*    module_defaults:`)
}

// lostHostReturns reports whether the reference's first line that differs begins a task for a host that was lost in some way.
func (c *trial) lostHostReturns(how string) bool {
	rest := strings.Join(c.want[parting(c.got, c.want):], "\n")
	host := regexp.MustCompile(`^TASK .*\n(?:\w+: \[|included: .* for )([\w.]+)`).FindStringSubmatch(rest)
	return host != nil && c.agreesOn(`(?s)fatal: \[`+regexp.QuoteMeta(host[1])+`]: `+how+`.*\nTASK \[meta]`)
}

// failedHostGoesOn reports whether the reference's first line that differs is a result of a host that has failed, with what
// matches a pattern in between.
func (c *trial) failedHostGoesOn(between string) bool {
	_, want, _ := c.parting()
	host := regexp.MustCompile(`(?:ok|changed|skipping|fatal|failed): \[([^] ]+)`).FindStringSubmatch(want)
	return host != nil && c.agreesOn(`(?s)(fatal|failed): \[`+regexp.QuoteMeta(host[1])+`[] ].*`+between)
}

// overtaken reports whether the reference takes a host through a task only after another host has gone on to its handlers.
func (c *trial) overtaken() bool {
	i := parting(c.got, c.want)
	host, banner := resultPattern.FindStringSubmatch(c.got[i]), ""
	for _, line := range c.got[:i] {
		if bannerPattern.MatchString(line + " ") {
			banner = line
		}
	}
	if others, fewer := strings.CutPrefix(c.got[i], c.want[i]+", "); fewer && strings.HasPrefix(c.want[i], "included: ") {
		file, _, _ := strings.Cut(c.want[i], " for ")
		return regexp.MustCompile(`(?s)\nRUNNING HANDLER .*\n` + regexp.QuoteMeta(file+" for "+others) + `\n`).MatchString(strings.Join(c.want[i:], "\n"))
	}
	if host == nil || !strings.HasPrefix(banner, "TASK") {
		return false
	}
	late := `\nRUNNING HANDLER (?s:.*)\n` + regexp.QuoteMeta(banner) + `(\n[a-z].*)*\n\w+: \[` + regexp.QuoteMeta(host[2]) + `[] ]`
	return regexp.MustCompile(late).MatchString("\n" + strings.Join(c.want[i:], "\n"))
}

// stopsEarly reports whether, in outlines that go host by host, muster has lost a host in some way and only lacks results.
func (c *trial) stopsEarly(how string) bool {
	results := slices.DeleteFunc(slices.Clone(c.got[:len(c.got)-1]), recapPattern.MatchString)
	return unorderedPattern.Match(txtar.Format(c.project.archive())) && c.uses("serial:") && len(c.got) < len(c.want) &&
		strings.Contains(strings.Join(results, "\n"), how) &&
		!slices.ContainsFunc(results, func(line string) bool { return !slices.Contains(c.want, line) })
}

// onlyAddsResults reports whether muster has all of the reference's lines, in their order, up to the recap.
func (c *trial) onlyAddsResults() bool {
	rest := c.got
	for _, line := range slices.DeleteFunc(slices.Clone(c.want), recapPattern.MatchString) {
		i := slices.Index(rest, line)
		if i < 0 {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}

// agreesByHost reports whether two ordered outlines differ only in how the hosts take turns.
func (c *trial) agreesByHost() bool {
	byHost := func(lines []string) []string {
		return append(outline(strings.Join(lines, " \n"), 0, false), lines[len(lines)-1])
	}
	return !unorderedPattern.Match(txtar.Format(c.project.archive())) && slices.Equal(byHost(c.got), byHost(c.want))
}

const delegateLabel = "The line of a failure names the delegate"

var failedDelegate = regexp.MustCompile(`((?:fatal|failed): \[[^] ]+)(?: -> (?:\{\{.*}}|[^]]*))?]`)

// uses reports whether the project has all of some texts.
func (c *trial) uses(texts ...string) bool {
	project := string(txtar.Format(c.project.archive()))
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(project, text) })
}

// hasFile reports whether one file of the project matches a pattern for its name and one for its content.
func (c *trial) hasFile(name, content string) bool {
	return slices.ContainsFunc(c.project.archive().Files, func(f txtar.File) bool {
		return regexp.MustCompile(name).MatchString(f.Name) && regexp.MustCompile(content).Match(f.Data)
	})
}

// agreesOn reports whether a pattern matches the outline before its first difference.
func (c *trial) agreesOn(pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(strings.Join(c.want[:parting(c.got, c.want)], "\n"))
}

// reason returns the words under which a difference is excused, or "".
func (c *trial) reason() string {
	c = c.relabelled()
	if excused[delegateLabel](c) {
		return delegateLabel
	}
	for _, words := range slices.Sorted(maps.Keys(excused)) {
		if excused[words](c) {
			return words
		}
	}
	return ""
}

// relabelled returns the trial without the difference under delegateLabel, which must not hide a later one.
func (c *trial) relabelled() *trial {
	plain := func(line string) string { return failedDelegate.ReplaceAllString(line, "$1]") }
	other := *c
	other.want = slices.Clone(c.want)
	for i, got := range c.got[:min(len(c.got), len(c.want))] {
		if want := c.want[i]; plain(got) == plain(want) && (strings.Contains(want, "-> {{") || strings.Contains(got, "(address")) {
			other.want[i] = got
		} else if strings.Contains(want, "-> {{") && strings.Contains(want, "(item=") && c.hasFile("", `group_by:|add_host:`) &&
			anyDelegate.ReplaceAllString(got, "]") == anyDelegate.ReplaceAllString(delegateTemplate.ReplaceAllString(want, ""), "]") {
			other.want[i] = got
		}
	}
	return &other
}

func TestTheManualListsWhatIsMeant(t *testing.T) {
	page := string(jinja.Must(os.ReadFile("../../../docs/differences/playbooks.md")))
	for _, words := range slices.AppendSeq(slices.Collect(maps.Keys(excused)), maps.Values(avoided)) {
		if !strings.Contains(page, words) {
			t.Errorf("the manual lacks %q", words)
		}
	}
}
