// A host: how it stands, and its history.

function drawHost({ host, history }) {
  const drifted = driftedTasks(host);
  drawHeadline(host.host, el("div.line", el("h1", host.host),
    host.failing_since && el("span.pill.failed", GLYPHS.failed + " failing"),
    drifted > 0 && el("span.pill.changed", `${GLYPHS.changed} drifted in ${count(drifted, "task")}`),
    !host.failing_since && !drifted && (compared(host) ? el("span.pill.ok", GLYPHS.ok + " in order") : el("span.label", "No schedule has compared it"))),
  el("p.quiet", dotted(host.failing_since && "failing since " + moment(host.failing_since), host.drifted_since && "drifted since " + moment(host.drifted_since))));
  const reasons = failures(host).map((f) =>
    el("article", marked("failed", el("b", f.task || "It failed"), el("span.quiet", " · " + f.where)), f.message && block(f.message)));
  draw("content", reasons.length > 0 && el("section.card", el("h2", "Failures"), ...reasons), ...watches(host).map(watchCard),
    el("section.card", el("h2", "History"), table([["th.narrow", "When"], ["th.medium", "What"], ["th.narrow", "Outcome"], ["th", "Found"]], history.map(historyRow))));
}

function watchCard(w) {
  return el("section.card",
    el("h2", "Schedule " + w.schedule, el("small", ...(w.compared ? ["compared ", ago(w.compared)] : ["never compared to its end"]),
      w.uncompared_tasks && ` · ${count(w.uncompared_tasks, "task")} cannot be compared`)),
    ...(w.drift ?? []).map((d) => el("article", marked("changed", el("b", d.task), el("span.quiet", " · " + dotted(d.place, "since " + moment(d.since)))),
      el("ul.reasons", ...(d.changes ?? []).map((change) => el("li", change))))),
    w.more_drift && el("article", `And ${count(w.more_drift, "more task")}.`),
    !w.drift && w.compared && marked("ok", "No drift"));
}

function historyRow(e) {
  const verb = e.kind === "plan" || e.kind === "check" ? " would change" : " changed";
  return [
    [moment(e.at), e.earlier && el("p.quiet", `${NUMBERS.format(e.earlier + 1)} times since ${moment(e.first)}`)],
    [el("p", occasion(e)), e.by && el("p.quiet", (e.schedule ? "approved by " : "by ") + e.by)],
    [marked(e.outcome, e.outcome)],
    [e.changed ? marked("changed", count(e.changed, "task") + verb) : e.outcome === "successful" && el("p.quiet", "No changes"),
      e.tasks && el("p.quiet", e.tasks.join(", ") + (e.changed > e.tasks.length ? ", …" : "")),
      e.failure && el("p.quiet", [e.failure.task, e.failure.message].filter(Boolean).join(": "))],
  ];
}
