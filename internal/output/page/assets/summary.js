// What is said of a run as a whole, of one result, and of the history.

/** @type {Record<string, string>} */
const EVIDENCE = {
  verified: "the host's state was read and compared with the declaration",
  judged: "the playbook's own condition looked at what the host returned",
  claimed: "something ran, and nothing checked what it did",
  none: "the host was not asked",
  no_log: "withheld under no_log",
};

/** @param {Info} info @param {string[]} flags @returns {Child[]} */
function headline(info, flags) {
  const { ending: e, request: r } = info, status = e?.status ?? "running";
  const partly = status === "failed" && e && e.target_summary.successful > 0 && e.target_summary.successful < e.target_summary.requested;
  return [
    el("div.line", el("h1", subject(info)),
      el("span.pill." + status, `${GLYPHS[status]} ${dotted(status, e?.stage, typeof e?.exit_code === "number" && "exit " + e.exit_code)}`),
      partly && el("span.label", "Partially succeeded") || false, r.check && el("span.label", "Check mode")),
    el("p.quiet", dotted("muster run " + info.id, moment(info.started),
      !!info.ended && duration(1000 * (Date.parse(info.ended) - Date.parse(info.started))),
      r.user && `by ${r.user} on ${r.machine}`, r.commit && `commit ${r.commit.slice(0, 12)}${r.dirty ? " with changes" : ""}`,
      r.resumes && "resumes " + r.resumes, r.schedule && "schedule " + r.schedule, r.approved_by && "approved by " + r.approved_by)),
    flags.length > 0 && el("p.quiet.flags", flags.join(" ")),
    e?.gates && el("p.banner", "It failed the gate " + e.gates.join(", ") + "."),
    e?.lost && el("p.banner", "The run's process vanished. The last results before that may be missing."),
    e?.partial && el("p.banner", "Some of this run's results could not be written."),
    e?.error && el("p.banner", e.error),
    ...Object.entries(info.result?.report_problems ?? {}).map(([name, code]) => el("p.banner", `The required report ${name}: ${code}`)),
  ];
}

/**
 * A card with one figure, and a bar of the shares that it is among.
 * @param {string} title
 * @param {[string, number][]} shares of which the first is the figure
 * @param {string} caption
 */
function sharesCard(title, shares, caption) {
  const total = shares.reduce((sum, [, n]) => sum + n, 0), bar = el("div.bar"), legend = el("ul.line.legend");
  for (const [kind, n] of shares.filter(([, n]) => n > 0)) {
    bar.appendChild(el("span." + kind)).style.flexGrow = String(n);
    legend.appendChild(el("li", mark(kind), `${NUMBERS.format(n)} ${kind.replace("not_", "not ")}`)).title = EVIDENCE[kind] ?? "";
  }
  const figure = el("span.figure", `${NUMBERS.format(shares[0][1])} of ${NUMBERS.format(total)}`);
  return el("section.card", el("h2", title), el("p", figure, el("span.quiet", caption)), bar, legend);
}

/** @param {Run} run @returns {Child[]} */
function summary(run) {
  const targets = run.info.ending?.target_summary, evidence = grouped(run.cells.filter(succeeded), (c) => c.detail.evidence ?? "no_log");
  return [
    targets
      ? sharesCard("Targets", ["successful", "failed", "unreachable", "not_started", "indeterminate"].map((o) => [o, targets[o]]), "successful")
      : el("section.card", el("h2", "Targets"), el("p.figure", count(run.info.targets?.length ?? 0, "host")),
        el("p.quiet", "A target has no outcome until the run has ended.")),
    sharesCard("Evidence", Object.keys(EVIDENCE).map((kind) => [kind, evidence.get(kind)?.length ?? 0]), "passing results verified"),
    el("section.card.caveats", el("h2", "What the status leaves out"), caveats(run, evidence)),
  ];
}

/** @param {Run} run @param {Map<string, Cell[]>} evidence */
function caveats(run, evidence) {
  const { ending } = run.info, hosts = [...run.hosts.values()], list = el("ul");
  /** @param {string} what @param {string[]} names */
  const say = (what, names) => names.length && list.append(el("li", el("b", what + " "), some(names)));
  const machines = (/** @type {string} */ kind) => new Set(evidence.get(kind)?.map((c) => c.detail.delegate || c.host.name));
  const left = run.info.result?.unfinished ?? [];
  say("Unfinished:", left.map((u) => u.host));
  const debts = left.flatMap((u) => (u.owed ?? []).map(({ handler }) => ({ handler, host: u.host })));
  for (const handler of new Set(debts.map((d) => d.handler))) {
    say(`Owed the handler “${handler}”:`, debts.filter((d) => d.handler === handler).map((d) => d.host));
  }
  // A journal with a gap in it cannot show that something never happened.
  if (ending && !ending.partial && ending.target_summary.indeterminate === 0) {
    const verified = machines("verified"), hidden = machines("no_log");
    const unverified = hosts.filter((h) => h.contacted && !verified.has(h.name));
    say("Never contacted:", hosts.filter((h) => !h.contacted).map((h) => h.name));
    say("Nothing verified on:", unverified.filter((h) => !hidden.has(h.name)).map((h) => h.name));
    say("Nothing verified outside no_log on:", unverified.filter((h) => hidden.has(h.name)).map((h) => h.name));
  }
  for (const [verdict, cells] of grouped(run.cells.filter((c) => c.detail.ignored || c.detail.rescued), (c) => c.detail.verdict)) {
    say(`${count(cells.length, "failure")} ${verdict}:`, [...new Set(cells.map((c) => c.task.name))]);
  }
  say("No host matched:", run.plays.filter((play) => play.no_hosts).map((play) => play.name));
  if (list.firstChild) return list;
  return el("p.quiet", ending?.target_summary.successful ? "Nothing: every host was reached, and no failure was swallowed." : "Nothing is known of yet.");
}

/** @param {Run} run @param {Host | undefined} host @param {Column | undefined} task @returns {Child[]} */
function detail(run, host, task) {
  if (!host || !task) return [el("p.quiet", "There is no result to show.")];
  const cell = host.cells[task.index], d = cell?.detail, facts = el("dl");
  for (const [name, text] of Object.entries({
    Host: dotted(host.name + (d?.delegate ? " → " + d.delegate : ""), host.outcome?.replace("_", " "), host.unfinished && "unfinished"),
    Owed: host.unfinished?.owed?.map((o) => o.handler).join(", "),
    Play: run.plays[task.play].name,
    Module: dotted(task.action, task.handler && "handler", task.check && "check mode"),
    Source: run.near(d?.place ?? task.place),
    Took: cell?.took && duration(cell.took),
    Stage: d?.stage,
    "Skipped by": d?.skip && [d.skip.replace("_", " "), d.condition].filter(Boolean).join(": "),
    Evidence: d && (d.evidence ? `${d.evidence}: ${EVIDENCE[d.evidence]}` : EVIDENCE.no_log),
  })) {
    if (text) facts.append(el("dt", name), el("dd", text));
  }
  return [el("h3", task.name), el("p.line", d && mark(d.verdict), d?.verdict ?? "No result on this host"), facts, ...(d ? told(d, true) : [])];
}

/** @param {Detail} d @param {boolean} withOutput @returns {Child[]} */
const told = (d, withOutput) => [
  d.changes && el("ul.reasons", ...d.changes.map((c) => el("li", changeText(c)))),
  d.message && block(d.message), d.advice && el("p.quiet", d.advice),
  (d.rc !== undefined || !!d.stderr) && el("p.quiet", dotted(d.rc !== undefined && "rc " + d.rc, d.stderr && "stderr:")), d.stderr && block(d.stderr),
  d.diff && diffBlock(d.diff), withOutput && d.output && block(d.output),
];

/** @param {Info[]} runs @param {string | undefined} current @returns {Child[]} */
function historyList(runs, current) {
  return [el("h2", link("a.up", "./", "Fleet"), " / Runs"), ...runs.map((info) => {
    const status = info.ending?.status ?? "running";
    const entry = link("a.run", "#" + encodeURIComponent(info.id), mark(status), el("b", subject(info)),
      el("span.quiet", dotted(status, info.request.check && "check", info.ending?.gates && "gate failed",
        !!info.ending?.unfinished && info.ending.unfinished + " unfinished", moment(info.started))));
    entry.ariaCurrent = String(info.id === current);
    return entry;
  })];
}
