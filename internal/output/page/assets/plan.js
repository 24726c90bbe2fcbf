// A plan, and the button that applies it.

/** How many hosts of a group are named before the rest are asked for. */
const NAMED = 24;

function drawPlan(plan) {
  if (!plan.report) {
    drawHeadline("No such plan", el("h1", "This plan no longer waits"),
      el("p.quiet", "It has been applied, or a newer one has found something else. ", link("a", ROOT, "The fleet's page"), " has those that do."));
    return;
  }
  const playbook = plan.playbook, totals = plan.report.totals, title = "Plan of " + (plan.schedule ?? playbook);
  const open = totals.likely + totals.unknown;
  drawHeadline(title, el("div.line", el("h1", title),
    totals.failures > 0 && el("span.pill.failed", `${GLYPHS.failed} ${count(totals.failures, "failure")}`),
    el("span.pill." + (totals.certain ? "changed" : "none"), count(totals.certain, "certain change")),
    open > 0 && el("span.label", count(open, "step") + " known only when applied")),
  el("p.quiet", dotted(playbook, `on ${NUMBERS.format(totals.affected_hosts)} of ${count(totals.hosts, "host")}`, plan.made && "made " + moment(plan.made))),
  plan.flags && el("p.quiet.flags", plan.flags.join(" ")),
  plan.report.ran && el("p.quiet", "These tasks are marked as only reading, and were run: " + plan.report.ran.join("; ")),
  plan.left_out && el("div.banner", "Planning did not come to its end on these hosts, so the plan leaves them out:", hostChips(plan.left_out)));
  draw("content", plan.report.tasks.length > 0 && el("section.card", el("h2", "Tasks"), ...plan.report.tasks.map((task) =>
    el("article", el("h3", (task.handler ? "handler: " : "") + task.name, el("span.quiet", ` · ${task.file}:${task.line}`)), ...task.groups.map(planGroup)))),
  el("section.card", approval(plan)));
}

function planGroup(g) {
  const where = "on " + count(g.hosts.length, "host");
  const [kind, text] = g.kind === "certain" ? ["changed", "changes " + where]
    : g.kind === "fails" ? [g.ignored ? "ignored" : "failed", `fails ${where}${g.ignored ? ", which is ignored" : ""}: ${g.reason}`]
    : ["indeterminate", `known only when applied, ${where}: ${g.reason}` + (g.changes ? ". As things stand:" : "")];
  return el("div.group", marked(kind, text), hostChips(g.hosts), g.changes && el("ul.reasons", ...g.changes.map((change) => el("li", change))),
    g.diff && diffBlock(g.diff));
}

/** @param {string[]} hosts */
function hostChips(hosts) {
  const chips = (/** @type {string[]} */ names) => names.map((name) => hostLink("a.chip", name)), line = el("div.line.hosts", ...chips(hosts.slice(0, NAMED)));
  if (hosts.length > NAMED) line.append(button("button.chip", "all", () => fill(line, ...chips(hosts)), `and ${NUMBERS.format(hosts.length - NAMED)} more`));
  return line;
}

function approval(plan) {
  const cannot = plan.failed ? "This plan fails, so it cannot be applied." : plan.spent ? "This plan no longer waits."
    : !plan.any_approver && "To apply plans from this page, start the server with --approver NAME.";
  if (cannot) return el("p.quiet", cannot);
  const token = Object.assign(el("input"), { id: "token", type: "password", placeholder: "An approver's token", ariaLabel: "An approver's token", autocomplete: "off", required: true });
  const apply = Object.assign(el("button.action", "Apply to " + count(plan.report.totals.hosts, "host")), { id: "apply" });
  const refusal = Object.assign(el("p.banner"), { id: "refusal", role: "alert", hidden: true });
  const form = Object.assign(el("form.line",
    el("p.quiet", `A host that has moved since is stopped before any change that is not above. The record will say that ${plan.approver ?? "the token's owner"} approved.`),
    el("div.line", !plan.approver && token, apply)), { id: "approval" });
  form.addEventListener("submit", async (e) => {
    e.preventDefault();
    apply.disabled = refusal.hidden = true;
    try {
      const response = await fetch(`${location.origin}${ROOT}plans/${encodeURIComponent(plan.id)}/apply`,
        { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ token: token.value.trim() }) });
      const answer = await response.json();
      if (!response.ok) throw new Error(answer.error.message);
      location.assign(ROOT + "runs#" + encodeURIComponent(answer.run_id));
    } catch (error) {
      fill(refusal, error instanceof Error ? error.message : "");
      apply.disabled = refusal.hidden = false;
    }
  });
  return el("div", form, refusal);
}
