"use strict";
// Building elements, and wording. All text goes through el, which only ever makes text nodes of it.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @param {string} spec a tag and its classes, as in "p.quiet"
 * @param {...Child} children
 * @returns {HTMLElement}
 */
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

/** Spells out the characters that do not show, or that reorder those around them. @param {string} text */
function visible(text) {
  return text.replace(/\r\n/g, "\n").replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Replaces an element's content, and keeps the focus on the control with the same key.
 * @param {HTMLElement} parent
 * @param {...Child} children
 */
function fill(parent, ...children) {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && parent.contains(focused) && focused.dataset.key;
  parent.replaceChildren(...el("div", ...children).childNodes);
  const again = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/**
 * @param {string} spec
 * @param {string} key what identifies it from one drawing to the next
 * @param {() => void} action
 * @param {...Child} children
 */
function button(spec, key, action, ...children) {
  const node = el(spec, ...children);
  node.dataset.key = key;
  node.addEventListener("click", action);
  return node;
}

/** @type {Record<string, string>} */
const GLYPHS = {
  ok: "✓", changed: "Δ", failed: "✕", unreachable: "∅", ignored: "i", rescued: "r", skipped: "–",
  successful: "✓", not_started: "–", indeterminate: "?", succeeded: "✓", cancelled: "■", running: "▸",
  verified: "V", judged: "J", claimed: "C", none: "–", no_log: "·",
};

/** The coloured glyph of a state, an outcome, a status or a kind of evidence. @param {string} kind */
function mark(kind) {
  const node = el("span.mark." + kind, GLYPHS[kind]);
  node.ariaHidden = "true";
  return node;
}

const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} n @param {string} noun */
const count = (n, noun) => `${NUMBERS.format(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} microseconds */
function duration(microseconds) {
  const seconds = microseconds / 1e6, whole = Math.round(seconds);
  if (seconds < 0.01) return (seconds * 1000).toFixed(1) + " ms";
  if (seconds < 1) return Math.round(seconds * 1000) + " ms";
  return seconds < 60 ? seconds.toFixed(1) + " s" : `${Math.floor(whole / 60)} m ${whole % 60} s`;
}

const MOMENTS = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {string} time */
const moment = (time) => MOMENTS.format(new Date(time));

/** @param {string[]} names */
const some = (names) => names.slice(0, 5).join(", ") + (names.length > 5 ? ` and ${names.length - 5} more` : "");

/** Joins what is there of some phrases. @param {...(string | false | undefined)} phrases */
const dotted = (...phrases) => phrases.filter(Boolean).join(" · ");

/** Text that may scroll, and so must take the focus. @param {...Child} children */
function block(...children) {
  const node = el("pre", ...children);
  node.tabIndex = 0;
  return node;
}

/** @param {string} diff */
function diffBlock(diff) {
  const kind = (/** @type {string} */ line) =>
    /^(@@|--- before|\+\+\+ after)/.test(line) ? ".hunk" : line[0] === "+" ? ".added" : line[0] === "-" ? ".removed" : "";
  return block(...diff.trimEnd().split("\n").map((line) => el("span" + kind(line), line || " ")));
}

/** @param {string} path */
async function fetchJSON(path) {
  // A page that was opened with a password in its address may not pass that on to fetch.
  const response = await fetch(new URL(path, location.origin + location.pathname));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {string} spec @param {string} address @param {...Child} children */
function link(spec, address, ...children) {
  const node = el(spec, ...children);
  node.setAttribute("href", address);
  node.dataset.key = address;
  return node;
}

/** Says that the page is stale, or with nothing that it no longer is. @param {string} trouble */
function showTrouble(trouble) {
  byId("trouble").hidden = !trouble;
  if (byId("trouble").textContent !== visible(trouble)) fill(byId("trouble"), trouble);
}
