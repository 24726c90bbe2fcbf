// The fleet: its totals, its schedules and its hosts. What is selected stands in the address, so it can be passed on.

const TILES = [["failing", "failed", "Failing"], ["drifted", "changed", "Drifted"], ["in_order", "ok", "In order"], ["unwatched", "none", "Not compared"]];

function followFleet() {
  const query = new URLSearchParams(location.search), search = /** @type {HTMLInputElement} */ (byId("search"));
  const select = (/** @type {string} */ name, /** @type {string} */ value) => {
    query.delete("offset");
    if (value) query.set(name, value); else query.delete(name);
    history.replaceState(null, "", "?" + query);
    wake();
  };
  search.value = query.get("q") ?? "";
  search.addEventListener("input", () => select("q", search.value));
  const wake = poll(() => "fleet.json?" + query, (view) => {
    drawHeadline("Fleet", el("div.line", el("h1", "Fleet"), el("span.quiet", count(view.totals.hosts, "host"))));
    draw("tiles", ...TILES.map(([name, kind, title]) => {
      const tile = button("button.tile", name, () => select("only", query.get("only") === name ? "" : name),
        el("span.line", mark(kind), title), el("span.figure", NUMBERS.format(view.totals[name])));
      tile.ariaPressed = String(query.get("only") === name);
      return tile;
    }));
    draw("schedules", ...(view.schedules?.length ? [el("h2", "Schedules"),
      table([["th.medium", "Schedule"], ["th.medium", "Next"], ["th", "Last turn"], ["th.narrow", ""]], view.schedules.map(scheduleRow))] : []));
    const end = view.offset + view.hosts.length, paged = view.matching > view.hosts.length;
    byId("fleet").hidden = false;
    draw("shown", (paged ? `${NUMBERS.format(view.offset + 1)}–${NUMBERS.format(end)} of ` : "") + NUMBERS.format(view.matching));
    draw("hosts", view.hosts.length ? table([["th.medium", "Host"], ["th.medium", "Last outcome"], ["th", "Failure and drift"], ["th.narrow", "Since"]], view.hosts.map(hostRow))
      : el("p.quiet", view.totals.hosts ? "No host matches." : "No run of playbooks and no scheduled plan has been recorded yet."),
    paged && el("div.line.pager", view.offset > 0 && pageButton(view.offset - view.step, "Previous"), end < view.matching && pageButton(end, "Next")));
  });
  const pageButton = (/** @type {number} */ offset, /** @type {string} */ text) => button("button.chip", text + offset, () => select("offset", String(offset)), text);
}

function scheduleRow(s) {
  const last = s.last;
  return [
    [el("b", s.name), el("p.quiet", `${s.mode === "plan" ? "plans" : "applies"} ${s.playbook}`)],
    [s.busy_since ? marked("running", "at work") : ago(s.next), el("p.quiet.flags", s.when)],
    last ? [last.error ? marked("failed", last.error) : el("p", last.summary), el("p.quiet", ago(last.at), last.run && " · ", last.run && runLink(last.run, "run " + last.run))]
      : [el("p.quiet", "None yet")],
    [s.waiting && link("a.action", "plans/" + encodeURIComponent(s.waiting), "Read the plan")],
  ];
}

function hostRow(host) {
  const drifted = driftedTasks(host), failure = failures(host)[0], last = host.last;
  const tasks = watches(host).flatMap((w) => w.drift ?? []).map((d) => d.task);
  const since = (/** @type {string} */ what, /** @type {string} */ time) => time && el("p", el("span.quiet", what + " "), ago(time));
  return [
    [hostLink("a", host.host)],
    [marked(last.outcome, last.outcome, el("span.quiet", " ", ago(last.at))), el("p.quiet.clipped", occasion(last))],
    [host.failing_since && marked("failed", failure?.task || "Failing"), failure?.message && el("p.quiet.clipped", failure.message),
      drifted > 0 && marked("changed", "Drifted in " + count(drifted, "task")), drifted > 0 && el("p.quiet.clipped", some(tasks)),
      !drifted && !host.failing_since && el("p.quiet", compared(host) ? "No drift" : "Not compared")],
    [since("failing", host.failing_since), since("drifted", host.drifted_since)],
  ];
}

{
  const plan = JSON.parse(byId("data").textContent ?? "null"), onFleet = location.pathname === ROOT;
  const home = link("a", ROOT, "Fleet");
  home.ariaCurrent = onFleet ? "page" : "false";
  fill(byId("top"), el("b", "muster"), home, link("a", ROOT + "runs", "Runs"));
  if (plan) drawPlan(plan);
  else if (!onFleet) poll(() => "host.json" + location.search, drawHost);
  else if (location.hash) location.replace(ROOT + "runs" + location.hash); // which names a run
  else followFleet();
}
