package playbooks

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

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

// causes holds the other differences that are meant, likewise.
var causes = []cause{{
	words: "Nor does it bring a host back into the play",
	shows: func(c *trial) bool {
		return c.departs(func(_, theirs step) bool {
			return c.ran(func(s step) bool { return s.lost() && s.host == theirs.host })
		})
	},
	at:     func(_ *trial, s site) bool { return s.isMeta("clear_host_errors") },
	remove: toNoop,
}, {
	words: "ends the run when it meets a host that is unreachable",
	shows: func(c *trial) bool {
		return exit(c.got) == "4" && !c.departs(func(ours, _ step) bool { return ours.host != "" })
	},
	at:     meetsUnreachable,
	remove: toOwnFailure,
}, {
	words:  "unless `ignore_unreachable` excuses that",
	at:     func(c *trial, s site) bool { return meetsUnreachable(c, s) && s.inherits("ignore_unreachable") },
	remove: toOwnFailure,
}, {
	words: "A run that has lost a host as unreachable exits with 4",
	shows: func(c *trial) bool {
		got, want, _ := c.parting()
		return got == "exit 4" && want == "exit 2" && c.counts("unreachable")
	},
	at: func(c *trial, s site) bool {
		return s.at("raw") != nil && c.uses("max_fail_percentage") && c.ranAt(s, step.lost)
	},
	remove: toSkipped,
}, {
	words: "A batch that has lost every host ends the run",
	shows: func(c *trial) bool {
		got, want, _ := c.parting()
		return recapPattern.MatchString(got) && strings.HasPrefix(want, "PLAY") &&
			slices.ContainsFunc(c.got, func(line string) bool { return strings.Contains(line, "unreachable=1 failed=1") })
	},
	at:     func(c *trial, s site) bool { return s.at("raw") != nil && c.ranAt(s, step.lost) },
	remove: toSkipped,
}, {
	words: "Ending a play does not undo a failure",
	shows: func(c *trial) bool { return c.counts("failed") && exit(c.got) != "0" },
	at: func(c *trial, s site) bool {
		_, want, _ := c.parting()
		forced := c.forcesHandlers()
		return s.isMeta("end_host") && (s.within("always") || forced && s.isHandler()) ||
			s.isMeta("end_batch", "end_play") && (s.isBelowKeyword("always") || forced || want == "exit 0")
	},
	remove: toNoop,
}, {
	words:     "whose name comes from a host's variables may import",
	invisible: true,
	shows:     func(c *trial) bool { return c.uses("import_") },
	at: func(_ *trial, s site) bool {
		return s.key == "file" && strings.Contains(s.text, "if inventory_hostname ==")
	},
	remove: func(s site) {
		s.text = strings.Replace(s.text, "inventory_hostname", "inventory_hostname | default('')", 1)
	},
}, {
	words: "The innermost value of a keyword wins",
	at: func(_ *trial, s site) bool {
		entry := s.up(1)
		return entry.up(1).key == "dependencies" && slices.Contains(overridingKeywords, s.key) && entry.isBroughtInByTask() && entry.up(1).isBelowKeyword(s.key)
	},
	remove: site.drop,
}, {
	words:     "A role's tags reach its dependencies",
	invisible: true,
	at: func(_ *trial, s site) bool {
		return s.key == "tags" && s.text == templatedTag && s.up(1).at("role") != nil
	},
	remove: func(s site) { s.text = "blue" },
}, {
	words:     "prefers the role's own file",
	invisible: true,
	at:        func(_ *trial, s site) bool { return s.key == "import_tasks" && s.inRole() },
	remove: func(s site) {
		s.project().drop(path.Join("tasks", s.text))
		s.project().drop(path.Join("roles", rolePattern.FindString(s.file().key), "tasks/tasks", s.text))
	},
}, {
	words: "leaves the handlers notified",
	shows: func(c *trial) bool {
		return c.departs(func(ours, _ step) bool { return ours.isHandler() }) && c.reaches(notifiesFromHandler)
	},
	at:     func(_ *trial, s site) bool { return s.isMeta("refresh_inventory") },
	remove: toNoop,
}, {
	words:  "a `group_by` that would put a group inside itself",
	shows:  func(c *trial) bool { return exit(c.want) == "1" },
	at:     func(c *trial, s site) bool { return s.key == "parents" && c.ranAt(s.up(2), step.lost) },
	remove: site.drop,
}, {
	words: "`group_by` and `add_host` notify",
	at: func(c *trial, s site) bool {
		return s.regroups() && s.at("changed_when") == nil && s.isBelowKeyword("notify") && c.ranAt(s, step.changed)
	},
	remove: func(s site) { s.set("changed_when", "true") },
}, {
	words: "shows the items of `group_by` and `add_host` in their order",
	at: func(c *trial, s site) bool {
		return (s.key == "loop" || strings.HasPrefix(s.key, "with_")) && s.up(1).regroups() && c.departs(func(ours, theirs step) bool {
			return s.up(1).gave(ours) && ours.isItem() && theirs.isItem() && strings.HasPrefix(theirs.line, "skipping")
		})
	},
	remove: site.drop,
}, {
	words: "A handler that fails in a `flush_handlers` inside a `rescue`",
	shows: func(c *trial) bool {
		got, _, _ := c.parting()
		return recapPattern.MatchString(got) && c.ran(func(s step) bool { return s.lost() && s.isHandler() && strings.HasPrefix(got, s.host+" ") })
	},
	at: func(_ *trial, s site) bool {
		return s.isMeta("flush_handlers") && s.within("rescue", "always") && s.isBelowKeyword("rescue")
	},
	remove: toNoop,
}, {
	words: "After a rescue has handled the failure of a handler",
	shows: func(c *trial) bool {
		return (c.counts("rescued") || c.forcesHandlers()) && c.ran(func(s step) bool { return s.isHandler() && s.lost() }) &&
			c.departs(func(ours, _ step) bool { return ours.isHandler() })
	},
	at: func(c *trial, s site) bool {
		return s.isMeta("flush_handlers") && (s.isBelowKeyword("rescue") || c.forcesHandlers())
	},
	remove: toNoop,
}, {
	words: "takes every host through its `always`",
	at: func(c *trial, s site) bool {
		return s.isTask() && s.inherits("run_once") && (s.isBelowKeyword("always") || s.isHandler() && c.uses("always:")) && c.ranAt(s, step.lost)
	},
	remove: func(s site) { s.set("run_once", "false") },
}, {
	words: "The handlers of a role that another role imports",
	at: func(c *trial, s site) bool {
		return s.isHandler() && s.isInImportOfRoleOfTask() && c.departs(func(ours, theirs step) bool { return s.gave(ours) || s.gave(theirs) })
	},
	remove: func(s site) { s.file().children = nil },
}, {
	words:  "Nor do `end_batch` and `end_play`",
	shows:  func(c *trial) bool { return c.counts("rescued") && exit(c.want) != "0" },
	at:     func(_ *trial, s site) bool { return s.isMeta("end_batch", "end_play") && s.isDeepInRescue() },
	remove: toNoop,
}, {
	words: "hold for every host of the batch",
	shows: func(c *trial) bool {
		return c.departs(func(ours, _ step) bool { return ours.host == "" }) &&
			c.reaches(func(c *trial, s site) bool { return s.regroups() && c.ranAt(s, step.changed) })
	},
	at: func(c *trial, s site) bool {
		return s.isMeta("end_batch") && strings.ContainsAny(s.play().at("hosts").text+contents(c.project.archive(), argumentsFile), "[!")
	},
	remove: toNoop,
}, {
	words:  "`end_host` fails no host",
	shows:  func(c *trial) bool { return c.counts("rescued") && exit(c.want) != "0" },
	at:     func(_ *trial, s site) bool { return s.isMeta("end_host") && s.isDeepInRescue() },
	remove: toNoop,
}, {
	words: "`end_role` ends the whole role",
	shows: func(c *trial) bool {
		return c.departs(func(_, theirs step) bool { return theirs.host != "" })
	},
	at:     func(c *trial, s site) bool { return s.isMeta("end_role") && c.reaches(s.isImportBySameRole) },
	remove: toNoop,
}, {
	words:  "`end_role` in an `always` section",
	shows:  func(c *trial) bool { return exit(c.want) == "250" && c.ran(step.lost) },
	at:     func(_ *trial, s site) bool { return s.isMeta("end_role") && s.within("always") },
	remove: toNoop,
}, {
	// The reference loses step where a handler is still notified after a flush: by a handler, or for a host that one has lost.
	words:  "The hosts stay in step after handlers",
	shows:  (*trial).partsAfterHandler,
	at:     notifiesFromHandler,
	remove: func(s site) { s.set("notify", "[]") },
	also:   oneHostAtATime,
}, {
	words:  "The hosts stay in step after handlers",
	shows:  (*trial).partsAfterHandler,
	at:     func(c *trial, s site) bool { return s.isHandler() && (c.ranAt(s, step.lost) || s.isMeta("end_host")) },
	remove: toSkipped,
	also:   oneHostAtATime,
}}

// overridingKeywords are those of which an inner value hides an outer one.
var overridingKeywords = []string{
	"any_errors_fatal", "check_mode", "delegate_to", "ignore_errors", "ignore_unreachable", "module_defaults", "no_log", "remote_user", "run_once",
}

func (c *trial) forcesHandlers() bool {
	return c.uses("force_handlers: true") || c.uses("--force-handlers")
}

func meetsUnreachable(c *trial, s site) bool {
	return s.at("raw") != nil && (s.inherits("run_once") || s.inherits("any_errors_fatal") || s.isHandler()) && c.ranAt(s, step.lost)
}

func notifiesFromHandler(c *trial, s site) bool {
	return s.isHandler() && s.isBelowKeyword("notify") && c.ranAt(s, step.changed)
}

func toNoop(s site) { s.set("meta", "noop") }

func toSkipped(s site) { s.set("when", "false") }

func toOwnFailure(s site) {
	s.set("run_once", "false")
	s.set("any_errors_fatal", "false")
}

func oneHostAtATime(s site) {
	s.play().set("serial", "1")
	for _, other := range sites(s.project()) {
		if other.key == "name" { // listed: staleName
			other.text = strings.TrimSuffix(other.text, templatedName)
		}
	}
}

// partsAfterHandler reports whether the runs agree on a handler, and part later, where one of them is not in a handler.
// Outlines that go host by host cannot tell when that is.
func (c *trial) partsAfterHandler() bool {
	i := parting(c.got, c.want)
	inHandler := func(outline []string) bool {
		results := steps(outline[:i+1])
		return len(results) > len(steps(outline[:i])) && results[len(results)-1].isHandler() || strings.HasPrefix(outline[i], "RUNNING")
	}
	return !c.ordered() || slices.ContainsFunc(steps(c.got[:i]), step.isHandler) && (!inHandler(c.got) || !inHandler(c.want))
}

const delegateLabel = "The line of a failure names the delegate"

// relabelled returns the reference's outline with muster's names for delegates, where the reference shows a template
// or leaves out the address of a host that is unreachable.
func relabelled(got, want []string) []string {
	want = slices.Clone(want)
	for i := range min(len(got), len(want)) {
		ours, theirs := labelPattern.FindStringSubmatch(got[i]), labelPattern.FindStringSubmatch(want[i])
		if ours == nil || theirs == nil || ours[1] != theirs[1] || ours[3] != theirs[3] {
			continue
		}
		if strings.Contains(theirs[2], "{{") || strings.HasPrefix(ours[2], theirs[2]+"(") && strings.Contains(theirs[3], "UNREACHABLE") {
			want[i] = got[i]
		}
	}
	return want
}

func TestTheManualListsWhatIsMeant(t *testing.T) {
	page := string(jinja.Must(os.ReadFile("../../../docs/differences/playbooks.md")))
	meant := append(jinja.Map(causes, func(c cause) string { return c.words }), delegateLabel)
	for _, words := range slices.AppendSeq(meant, maps.Values(avoided)) {
		if !strings.Contains(page, words) {
			t.Errorf("the manual lacks %q", words)
		}
	}
}
