// The lists under the grid: failures, changes and slow tasks.

/**
 * What the lists need of the page.
 * @typedef {object} Actions
 * @property {(cell: Cell) => void} goTo
 * @property {Map<string, number>} lengths how far each list has been unfolded
 * @property {() => void} redraw
 */

/**
 * Draws the start of a list, and a button for more of it.
 * @template T
 * @param {Actions} actions @param {string} key @param {T[]} items @param {number} length @param {(item: T, i: number) => Child} draw
 * @returns {Child[]}
 */
function folded(actions, key, items, length, draw) {
  const shown = actions.lengths.get(key) ?? length;
  const more = () => {
    actions.lengths.set(key, shown * 10);
    actions.redraw();
  };
  return [...items.slice(0, shown).map(draw), items.length > shown && button("button.chip", key, more, `${items.length - shown} more…`)];
}

/**
 * Shows groups of results, each through its first.
 * @param {Run} run @param {Actions} actions @param {string} title @param {Cell[][]} groups
 * @returns {Child[]}
 */
function findings(run, actions, title, groups) {
  const total = groups.reduce((n, cells) => n + cells.length, 0);
  return [
    el("h2", title, el("small", total ? `${count(total, "result")} in ${count(groups.length, "group")}` : "none")),
    ...folded(actions, title, groups, 20, (cells) => {
      cells.sort((a, b) => a.host.index - b.host.index);
      const { task, detail: d, host } = cells[0], key = `${title} ${task.index} ${host.name}`;
      const varies = cells.some((c) => c.detail.message !== d.message || c.detail.stderr !== d.stderr || c.detail.diff !== d.diff);
      return el("article",
        el("div.line", mark(d.verdict), el("h3", task.name), el("span.quiet", dotted(`${d.verdict} on ${count(cells.length, "host")}`,
          d.delegate && "delegated to " + d.delegate, d.stage && "stage " + d.stage, run.near(d.place ?? task.place), d.no_log && EVIDENCE.no_log, varies && "shown for " + host.name))),
        ...told(d, false),
        el("div.line.hosts", ...folded(actions, key, cells, 12, (c, i) => button("button.chip", `${key} ${i}`, () => actions.goTo(c), c.host.name))));
    }),
  ];
}

/** Takes a host's name out of a text, where it stands as a word. @param {string} text @param {Host} host */
const anonymous = (text, { name }) =>
  text.replaceAll(name, (_, at) => /\w/.test((text[at - 1] ?? "") + (text[at + name.length] ?? "")) ? name : "*");

/** Groups the failures that differ only in which host they name: those that count first, then the commonest. @param {Cell[]} cells */
function failureGroups(cells) {
  const groups = grouped(cells.filter(isFailure), ({ task, host, detail: d }) => {
    const message = d.message ?? "";
    return [task.index, d.verdict, d.stage, d.rc, anonymous(d.state === "unreachable" ? message.replace(/\b\d+(\.\d+){3}\b|\bport \d+/g, "*") : message, host)].join("\n");
  });
  const swallowed = (/** @type {Cell[]} */ [{ detail }]) => Number(detail.verdict !== detail.state);
  return [...groups.values()].sort((a, b) => swallowed(a) - swallowed(b) || b.length - a.length);
}

/** @param {Cell[]} cells */
const changeGroups = (cells) => [...grouped(cells.filter((c) => c.detail.state === "changed"),
  ({ task, host, detail: d }) => d.changes || d.diff ? task.index + anonymous(JSON.stringify([d.changes, d.diff]), host) : task.index).values()];

/**
 * Lays out the slowest tasks, each from its first host's start to its last host's end. A task is as slow as the time
 * in which it was under way on some host, since with serial or free its hosts may be far apart.
 * @param {Run} run @param {Actions} actions @param {Cell[]} cells
 * @returns {Child[]}
 */
function timeline(run, actions, cells) {
  const whole = run.cells.reduce((end, c) => Math.max(end, c.end), 1);
  const tasks = [...grouped(cells.filter((c) => c.took > 0), (c) => c.task).values()].map((all) => {
    const spans = merged(all);
    return { spans, busy: spans.reduce((sum, [from, to]) => sum + to - from, 0), slowest: all.reduce((a, b) => b.took > a.took ? b : a) };
  });
  const slow = tasks.sort((a, b) => b.busy - a.busy).slice(0, 15).sort((a, b) => a.spans[0][0] - b.spans[0][0]);
  return [el("h2", "Slowest tasks", el("small", slow.length ? "along the run's " + duration(whole) : "none")), ...slow.map(({ spans, busy, slowest }) => {
    const track = el("span.track");
    for (const [from, to] of spans) {
      Object.assign(track.appendChild(el("span")).style, { left: 100 * from / whole + "%", width: 100 * (to - from) / whole + "%" });
    }
    const row = button("button.span", "slow " + slowest.task.index, () => actions.goTo(slowest),
      el("span.name", slowest.task.name), track, el("span.time", duration(busy)));
    row.title = visible(`Slowest on ${slowest.host.name}: ${duration(slowest.took)}`);
    return row;
  })];
}

/** Returns the stretches of time that some cells cover. @param {Cell[]} cells in the order of their ends */
function merged(cells) {
  /** @type {[number, number][]} */
  const spans = [];
  for (const { end, took } of cells) {
    let from = Math.max(0, end - took);
    for (let last; (last = spans.at(-1)) && last[1] >= from; spans.pop()) from = Math.min(from, last[0]);
    spans.push([from, end]);
  }
  return spans;
}
