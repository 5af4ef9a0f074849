// The selected range, and the inspector beside the list that shows it.
//
// Only its two ends are remembered, so a range may span rows that were never fetched.

import { goToPane, hasPane, paneUrl, params } from "./address.js";
import { list, load, placeNow, placeOf, rows } from "./rows.js";

const NARROW = 720;
const inspector = document.getElementById("inspector");

// Each end is a place. `anchor` is where the selection began; `cursor` is the end that moves.
let anchor = null;
let cursor = null;
// Where Go to has put the cursor. The selection stays, so that Shift can extend it to there.
let sentTo = null;
// Whether the pane on its way takes the last one's place in the browser's history.
let replace = false;
// Until the selection's own pane has come, the buttons in sight are those of another message.
let inspected = true;
let awaited = null;
let whenInspected = null;
let draft = null;

const ends = () => `${anchor?.id}-${cursor?.id}`;

export const cursorPlace = () => sentTo ?? cursor;
export const isInspected = () => inspected;

export function select(row, { extend }) {
  [cursor, sentTo] = [placeOf(row), null];
  [inspected, whenInspected] = [false, null];
  if (!extend) draft = null;
  anchor = extend && anchor ? anchor : cursor;
  paint();
}

export function moveCursor(row) {
  sentTo = placeOf(row);
  paint();
}

// The promise fails when a newer selection cancels the request. A real failure has its toast.
const open = (url) => htmx.ajax("GET", url, { source: inspector, target: inspector }).catch(() => {});

/** Show the selection: one message to read, or a range to fold. */
export function inspect({ inPassing = false, then } = {}) {
  if (!anchor) return;
  whenInspected = then;
  awaited = ends();
  const [first, last] = [anchor, cursor].sort((a, b) => a.position - b.position);
  replace = inPassing && hasPane();
  const named = first.id === last.id ? { message: first.id } : { first: first.id, last: last.id };
  open(paneUrl(named));
}

function empty() {
  anchor = cursor = sentTo = whenInspected = null;
  inspected = true;
  if (inspector.contains(document.activeElement)) list.focus({ preventScroll: true });
  htmx.trigger(inspector, "htmx:abort");
  inspector.replaceChildren();
  paint();
}

export function clear(options) {
  draft = null;
  empty();
  goToPane("", options);
}

function selectNamed({ message, trim, first, last }) {
  const id = message ?? trim ?? first;
  if (id) [anchor, cursor] = [id, last ?? id].map((end) => placeNow({ id: end }));
}

/** Show what the address names. */
export function restore() {
  empty();
  selectNamed(params());
  replace = true;
  if (paneUrl(params())) open(paneUrl(params()));
}

/** The whole steps that the fold being previewed would take. */
const snapped = () => inspector.querySelector("[data-snapped]")?.dataset;

function paint() {
  const places = anchor ? [anchor.position, cursor.position] : [];
  const [first, last] = [Math.min(...places), Math.max(...places)];
  const fold = snapped();
  for (const row of rows()) {
    const { position } = placeOf(row);
    row.ariaSelected = first <= position && position <= last;
    row.classList.toggle("cursor", position === cursorPlace()?.position);
    row.classList.toggle("snapped", fold?.start <= position && position <= fold?.end);
  }
  const active = list.querySelector(".cursor");
  if (active) list.setAttribute("aria-activedescendant", active.id);
  else list.removeAttribute("aria-activedescendant");
}

/** Compact chooses its own range: show it as if the person had selected it. */
function adopt({ first, last, start, end }) {
  draft = null;
  anchor = { id: first, position: Number(start) };
  cursor = { id: last, position: Number(end) };
  // The row above shows where the range begins.
  load({ at: Math.max(anchor.position - 1, 1) });
  inspector.querySelector("[name=summary]").focus({ preventScroll: true });
}

inspector.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target === inspector) {
    goToPane(inspector.firstElementChild.dataset.address, { replace });
    replace = false;
    // Below the list, the pane takes room from it.
    if (innerWidth < NARROW) list.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
    if (inspector.querySelector("[data-adopt]")) adopt(snapped());
    // A link in the pane leads from a call to its result, and the selection goes along.
    else if (params().message && inspected) selectNamed(params());
  }
  paint();
});

inspector.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target !== inspector || awaited !== ends()) return;
  inspected = true;
  whenInspected?.();
  whenInspected = null;
});

// Moving one end of the range replaces the preview, but not a summary that the person has typed.
inspector.addEventListener("input", ({ target }) => {
  if (target.name === "summary") draft = { from: anchor?.id, text: target.value };
});
inspector.addEventListener("htmx:afterSettle", ({ target }) => {
  const field = inspector.querySelector("[name=summary]");
  if (target !== inspector || !field || !anchor || draft?.from !== anchor.id) return;
  field.value = draft.text;
  htmx.trigger(field, "input");
});

inspector.addEventListener("changed", () => clear({ replace: true }));
inspector.addEventListener("click", ({ target }) => target.closest("[data-close]") && clear());

list.addEventListener("rows:fetching", ({ detail }) => {
  for (const end of anchor ? [anchor, cursor] : []) detail.append("track", end.id);
});

let { version } = list.dataset;
list.addEventListener("rows:shown", () => {
  if (anchor) [anchor, cursor] = [anchor, cursor].map(placeNow);
  paint();
  if (version !== list.dataset.version) htmx.trigger(document.body, "conversation:changed");
  ({ version } = list.dataset);
});

document.addEventListener("DOMContentLoaded", restore);
