// A run as the page holds it. The types are those of package record.

/**
 * @typedef {{what: string, before?: string, after?: string}} Change
 * @typedef {{state: string, ignored?: boolean, rescued?: boolean, stage?: string, no_log?: boolean, evidence?: string,
 *   skip?: string, condition?: string, delegate?: string, message?: string, advice?: string, place?: string, changes?: Change[],
 *   rc?: number, stderr?: string, diff?: string, output?: string}} Detail
 * @typedef {{name: string, no_hosts?: boolean}} Play
 * @typedef {{play: number, name: string, action?: string, place?: string, handler?: boolean, check?: boolean}} Task
 * @typedef {{hosts?: string[], contacted?: number[], plays?: Play[], tasks?: Task[], details?: Detail[],
 *   cells: number[], position: number}} Journal
 * @typedef {{status: string, stage: string, exit_code: number | null, target_summary: Record<string, number>,
 *   error?: string, gates?: string[], unfinished?: number, partial?: boolean, lost?: boolean}} Ending
 * @typedef {{playbooks?: string[], module?: string, pattern?: string, dir?: string, limit?: string, tags?: string[],
 *   skip_tags?: string[], check?: boolean, user?: string, machine?: string, commit?: string, dirty?: boolean,
 *   resumes?: string}} RunRequest
 * @typedef {{host: string, play?: string, owed?: {handler: string}[]}} Unfinished
 * @typedef {{id: string, started: string, ended: string | null, request: RunRequest, ending: Ending | null,
 *   targets?: string[], result?: {targets: {host: string, outcome: string}[], unfinished?: Unfinished[],
 *   report_problems?: Record<string, string>}}} Info
 * @typedef {{run: Info, journal: Journal, flags: string[] | null}} Snapshot
 *
 * @typedef {{name: string, index: number, cells: Cell[], contacted: boolean, outcome?: string, unfinished?: Unfinished,
 *   mask: number}} Host cells go by task
 * @typedef {Task & {index: number, mask: number}} Column
 * @typedef {Detail & {verdict: string, text?: string, mask: number}} Told text is all that a search looks at
 * @typedef {{host: Host, task: Column, detail: Told, end: number, took: number, shown: boolean}} Cell times in microseconds
 * @typedef {{hosts: Host[], tasks: Column[], cells: Cell[], narrowed: boolean}} View what a search leaves
 */

const VERDICTS = ["ok", "changed", "failed", "unreachable", "ignored", "rescued", "skipped"];

class Run {
  /** @param {Info} info */
  constructor(info) {
    this.info = info;
    this.position = 0;
    /** The targets first, in their order. @type {Map<string, Host>} */
    this.hosts = new Map();
    /** As the journal numbers them. @type {Host[]} */
    this.numbered = [];
    /** @type {Play[]} */ this.plays = [];
    /** @type {Column[]} */ this.tasks = [];
    /** @type {Told[]} */ this.details = [];
    /** @type {Cell[]} */ this.cells = [];
    /** How many cells have each verdict. @type {Record<string, number>} */
    this.verdicts = {};
  }

  /** @param {string} name */
  host(name) {
    const host = this.hosts.get(name) ?? { name, index: this.hosts.size, cells: [], contacted: false, mask: 0 };
    this.hosts.set(name, host);
    return host;
  }

  /** Takes in the next stretch of the journal. @param {Snapshot} snapshot */
  add({ run, journal }) {
    this.info = run;
    this.position = journal.position;
    run.targets?.forEach((name) => this.host(name));
    run.result?.targets.forEach((target) => { this.host(target.host).outcome = target.outcome; });
    run.result?.unfinished?.forEach((left) => { this.host(left.host).unfinished = left; });
    journal.hosts?.forEach((name) => this.numbered.push(this.host(name)));
    journal.contacted?.forEach((i) => { this.numbered[i].contacted = true; });
    journal.plays?.forEach((play) => this.plays.push(play));
    journal.tasks?.forEach((task) => this.tasks.push({ ...task, index: this.tasks.length, mask: 0 }));
    journal.details?.forEach((d) => this.details.push({ ...d, verdict: d.ignored ? "ignored" : d.rescued ? "rescued" : d.state, mask: 0 }));
    const flat = journal.cells;
    for (let i = 0; i < flat.length; i += 5) {
      const task = this.tasks[flat[i]], host = this.numbered[flat[i + 1]];
      const cell = { host, task, detail: this.details[flat[i + 2]], end: flat[i + 3], took: flat[i + 4], shown: true };
      host.cells[task.index] = cell;
      this.cells.push(cell);
      this.verdicts[cell.detail.verdict] = (this.verdicts[cell.detail.verdict] ?? 0) + 1;
    }
  }

  /**
   * Selects the cells in one of the states whose host, task and detail hold all the words between them. Each text is
   * searched once, for a mask with a bit for each word, so a cell costs only the joining of three masks.
   * @param {string} query
   * @param {Set<string>} states empty for all
   * @returns {View}
   */
  view(query, states) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean).slice(0, 30), all = 2 ** words.length - 1;
    const maskOf = (/** @type {string} */ text) => words.reduce((mask, word, i) => text.includes(word) ? mask | 1 << i : mask, 0);
    for (const host of this.hosts.values()) host.mask = maskOf(host.name.toLowerCase());
    for (const task of this.tasks) task.mask = maskOf(dotted(task.name, task.action, this.plays[task.play].name).toLowerCase());
    for (const d of this.details) d.mask = all && maskOf(d.text ??= searchable(d));
    const cells = this.cells.filter((c) =>
      c.shown = (c.host.mask | c.task.mask | c.detail.mask) === all && (!states.size || states.has(c.detail.verdict)));
    if (!all && !states.size) return { hosts: [...this.hosts.values()], tasks: this.tasks, cells, narrowed: false };
    const hosts = new Set(cells.map((c) => c.host)), tasks = new Set(cells.map((c) => c.task));
    return {
      hosts: [...this.hosts.values()].filter((host) => hosts.has(host) || !states.size && host.mask === all),
      tasks: this.tasks.filter((task) => tasks.has(task)), cells, narrowed: true,
    };
  }

  /** Shortens a place to a path from the run's folder. @param {string | undefined} place */
  near(place) {
    const dir = this.info.request.dir + "/";
    return place?.startsWith(dir) ? place.slice(dir.length) : place;
  }
}

/** @param {Told} d */
const searchable = (d) =>
  dotted(d.stage, d.evidence, d.skip, d.condition, d.message, d.stderr, d.delegate, d.changes?.map(changeText).join("\n"), d.diff, d.output).toLowerCase();

/** @param {Change} c */
const changeText = (c) => c.before || c.after ? `${c.what} ${c.before || "(none)"} → ${c.after || "(none)"}` : c.what;

/** @param {Cell} cell */
const isFailure = (cell) => cell.detail.state === "failed" || cell.detail.state === "unreachable";

/** @param {Cell} cell */
const succeeded = (cell) => cell.detail.state === "ok" || cell.detail.state === "changed";

/** @param {Info} info */
const subject = ({ request: r }) => r.module ? `${r.module} on ${r.pattern}` : (r.playbooks ?? []).join(" ");

/**
 * @template K
 * @param {Cell[]} cells
 * @param {(cell: Cell) => K} keyOf
 */
function grouped(cells, keyOf) {
  /** @type {Map<K, Cell[]>} */
  const groups = new Map();
  for (const cell of cells) {
    const key = keyOf(cell), group = groups.get(key);
    if (group) group.push(cell); else groups.set(key, [cell]);
  }
  return groups;
}
