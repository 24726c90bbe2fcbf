// What the pages of the fleet, a host and a plan share. The data is that of package standing.

/** Where the server's pages start. */
const ROOT = location.pathname.replace(/(plans\/)?[^/]*$/, "");

const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "always", style: "short" });

/** A time as its distance from now, with the exact one for the pointer. @param {string} time */
function ago(time) {
  const minutes = (Date.parse(time) - Date.now()) / 60e3, size = Math.abs(minutes);
  const node = el("time", size < 1 ? (minutes > 0 ? "within a minute" : "just now") : size < 90 ? RELATIVE.format(Math.round(minutes), "minute")
    : size < 48 * 60 ? RELATIVE.format(Math.round(minutes / 60), "hour") : RELATIVE.format(Math.round(minutes / 1440), "day"));
  node.title = moment(time);
  return node;
}

/** @param {string} spec @param {string} name */
const hostLink = (spec, name) => link(spec, ROOT + "host?" + new URLSearchParams({ name }), name);

/** @param {string} id @param {string} text */
const runLink = (id, text) => link("a", ROOT + "runs#" + encodeURIComponent(id), text);

/** @param {string} kind @param {...Child} children */
const marked = (kind, ...children) => el("div.line", mark(kind), el("span", ...children));

/**
 * @param {[string, string][]} columns each one's spec and title
 * @param {Child[][][]} rows the children of each cell
 */
function table(columns, rows) {
  return el("table", el("thead", el("tr", ...columns.map(([spec, title]) => el(spec, title)))),
    el("tbody", ...rows.map((cells) => el("tr", ...cells.map((children) => el("td", ...children))))));
}

/** Draws an element again only if that changes it, so that text stays selected. @param {string} id @param {...Child} children */
function draw(id, ...children) {
  const node = byId(id), next = el("div", ...children), old = [...node.childNodes];
  node.hidden = !next.firstChild;
  if (old.length !== next.childNodes.length || old.some((child, i) => !child.isEqualNode(next.childNodes[i]))) fill(node, ...next.childNodes);
}

/** @param {string} title @param {...Child} children */
function drawHeadline(title, ...children) {
  document.title = visible(dotted(title, "muster"));
  draw("headline", ...children);
}

const watches = (host) => host.schedules ?? [];

const driftedTasks = (host) => watches(host).reduce((n, w) => n + (w.drift?.length ?? 0) + (w.more_drift ?? 0), 0);

const compared = (host) => watches(host).some((w) => w.compared);

/** Each reason for which a host is failing, with what met it. */
function failures(host) {
  const all = watches(host).filter((w) => w.failure).map((w) => ({ ...w.failure, where: "schedule " + w.schedule }));
  return host.last?.failure && !host.last.schedule ? [{ ...host.last.failure, where: host.last.what }, ...all] : all;
}

/** Names the run or plan of an entry. */
function occasion(entry) {
  const name = entry.schedule ?? entry.what;
  const text = { plan: "plan of " + name, run: (entry.schedule ? "apply of " : "run of ") + name, check: "check of " + name, adhoc: name }[entry.kind];
  return entry.run ? runLink(entry.run, text) : text;
}

const POLL_MS = 3000;

/**
 * Shows a file of the server's again and again, while the page is in sight. It returns what makes it do so at once.
 * @param {() => string} path
 * @param {(data: any) => void} show
 */
function poll(path, show) {
  let wake = () => {};
  (async () => {
    for (let first = true; ; first = false) {
      const asked = path();
      try {
        if (first || !document.hidden) {
          const data = await fetchJSON(asked);
          if (asked === path()) show(data);
          showTrouble("");
        }
      } catch (error) {
        showTrouble("The page is not up to date: " + (error instanceof Error ? error.message : ""));
      }
      if (asked === path()) await new Promise((resolve) => setTimeout(wake = () => resolve(undefined), POLL_MS));
    }
  })();
  document.addEventListener("visibilitychange", () => wake());
  return () => wake();
}
