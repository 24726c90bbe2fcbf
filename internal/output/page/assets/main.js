// The page: one run that came with it, or the server's runs as they go.

class Page {
  constructor() {
    /** @type {Run | undefined} */
    this.run = undefined;
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    /** @type {Set<string>} */
    this.states = new Set();
    /** @type {Map<string, number>} */
    this.lengths = new Map();
    this.grid = new Grid(byId("grid"), () => this.drawDetail());
    this.search.addEventListener("input", () => this.redraw());
    document.addEventListener("keydown", (e) => {
      if (e.key !== "/" || e.target === this.search || e.ctrlKey || e.metaKey) return;
      e.preventDefault();
      this.search.select();
      this.search.focus();
    });
  }

  /** Shows a run, or more of the one that it shows. @param {Snapshot} snapshot */
  show(snapshot) {
    if (this.run?.info.id !== snapshot.run.id) {
      this.run = new Run(snapshot.run);
      this.lengths.clear();
    }
    this.run.add(snapshot);
    byId("run").hidden = false;
    document.title = visible(dotted(subject(snapshot.run), snapshot.run.ending?.status ?? "running", "muster"));
    fill(byId("headline"), ...headline(snapshot.run, snapshot.flags ?? []));
    fill(byId("summary"), ...summary(this.run));
    this.redraw();
  }

  /** Draws all that depends on the search. */
  redraw() {
    const { run, grid } = this;
    if (!run) return;
    const view = run.view(this.search.value, this.states), failures = failureGroups(view.cells);
    this.drawStates(run);
    fill(byId("shown"), dotted(count(view.hosts.length, "host"), count(view.tasks.length, "task"),
      count(view.cells.length, view.narrowed ? "matching result" : "result")));
    grid.show(view);
    if (!grid.host || !grid.task || !view.hosts.includes(grid.host) || !view.tasks.includes(grid.task)) {
      const first = failures[0]?.reduce((a, b) => b.host.index < a.host.index ? b : a) ?? view.cells.find((c) => c.detail.state === "changed") ?? view.cells[0];
      grid.host = grid.task = undefined;
      grid.select(first?.host, first?.task);
    }
    this.drawDetail();
    fill(byId("failures"), ...findings(run, this, "Failures", failures));
    fill(byId("changes"), ...findings(run, this, "Changes", changeGroups(view.cells)));
    fill(byId("timeline"), ...timeline(run, this, view.cells));
  }

  /** Draws the legend, whose entries filter. @param {Run} run */
  drawStates(run) {
    fill(byId("states"), ...VERDICTS.filter((v) => run.verdicts[v] || this.states.has(v)).map((verdict) => {
      const toggle = button("button", verdict, () => {
        if (!this.states.delete(verdict)) this.states.add(verdict);
        this.redraw();
      }, mark(verdict), `${NUMBERS.format(run.verdicts[verdict] ?? 0)} ${verdict}`);
      toggle.ariaPressed = String(this.states.has(verdict));
      return toggle;
    }));
  }

  drawDetail() {
    const panel = byId("detail"), next = el("div", ...(this.run ? detail(this.run, this.grid.host, this.grid.task) : []));
    if (!next.isEqualNode(panel.firstChild)) fill(panel, next); // or a screen reader would say it again at each poll
  }

  /** @param {Cell} cell */
  goTo(cell) {
    this.grid.select(cell.host, cell.task);
    this.grid.port.focus();
  }
}

const POLL_MS = 1000;

/** Keeps the page on the run that the address names, or on the latest. @param {Page} page */
async function follow(page) {
  let listed = "", wake = () => {};
  addEventListener("hashchange", () => wake());
  byId("history").hidden = false;
  for (;;) {
    const hash = location.hash;
    let trouble = "";
    try {
      /** @type {Info[]} */
      const runs = await fetchJSON("runs.json");
      const id = decodeURIComponent(hash.slice(1)) || runs[0]?.id, listing = JSON.stringify([id, runs]);
      if (listing !== listed) fill(byId("history"), ...historyList(runs, id));
      listed = listing;
      if (id) await refresh(page, id); else trouble = "No run has been recorded yet.";
    } catch (error) {
      trouble = "The page is not up to date. " + (error instanceof Error ? error.message : "");
    }
    showTrouble(trouble);
    if (location.hash === hash) await new Promise((resolve) => setTimeout(wake = () => resolve(undefined), POLL_MS));
  }
}

/** @param {Page} page @param {string} id */
async function refresh(page, id) {
  const shown = page.run?.info.id.startsWith(id) ? page.run : undefined;
  if (shown?.info.ending) return;
  /** @param {number} position @returns {Promise<Snapshot>} */
  const since = (position) => fetchJSON("run.json?" + new URLSearchParams({ id, after: String(position) }));
  let snapshot = await since(shown?.position ?? 0);
  if (shown && snapshot.run.ending) { // its texts may have been replaced at the end
    snapshot = await since(0);
    page.run = undefined;
  }
  if (!shown || snapshot.run.ending || snapshot.journal.position > shown.position) page.show(snapshot);
}

{
  /** @type {Snapshot | null} */
  const embedded = JSON.parse(byId("data").textContent ?? "null");
  if (embedded) new Page().show(embedded); else follow(new Page());
}
