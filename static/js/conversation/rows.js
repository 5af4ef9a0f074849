// The list of messages. Rows have one height, so the scrollbar can stand for the whole
// conversation while the page holds only the stretch around what is in sight.
//
// A position counts all messages, and a slot those that pass the filter.

import { setParams } from "../page.js";
import { toastFailure } from "../toasts.js";

// Fetch a new stretch when fewer rows than this are left beyond either edge of the viewport.
const SPARE_ROWS = 10;
const SETTLE_MS = 200;
export const FILTERS = ["q", "kind", "tool"];

export const list = document.getElementById("rows");
export const { root } = document.getElementById("listing").dataset;
const track = list.firstElementChild;
export const ROW = parseFloat(getComputedStyle(list).getPropertyValue("--row"));

export const count = () => Number(list.dataset.count);
export const rows = () => track.children;
export const rowAt = (slot) => rows()[slot - Number(list.dataset.start)];
export const pageSize = () => Math.floor(list.clientHeight / ROW);
export const topRow = () => rowAt(topSlot());

export const placeOf = (row) => ({
  id: row.dataset.id,
  position: Number(row.dataset.position),
  slot: Number(row.ariaPosInSet),
});

const topSlot = () => Math.floor(list.scrollTop / ROW) + 1;
const atEnd = () => list.scrollHeight - list.scrollTop - list.clientHeight < ROW / 2;
const following = () => atEnd() && !list.querySelector("[aria-selected=true]");
const announce = (name, detail) => list.dispatchEvent(new CustomEvent(name, { detail }));

/** Where a message is now: a fold above it moves it. The server tracks those we asked about. */
export function placeNow(place) {
  const row = document.getElementById(`row-${place.id}`);
  return row ? placeOf(row) : { ...place, ...JSON.parse(list.dataset.tracked)[place.id] };
}

/** The row at a height on the screen, or the nearest one in sight. */
export function rowNear(y) {
  const { top, bottom } = list.getBoundingClientRect();
  const offset = Math.min(Math.max(y, top), bottom - 1) - top + list.scrollTop;
  return rowAt(Math.min(Math.floor(offset / ROW) + 1, count()));
}

/** Scroll just enough to show a slot, and give its row once it has been fetched. */
export async function reveal(slot) {
  const [least, most] = [slot * ROW - list.clientHeight, (slot - 1) * ROW];
  list.scrollTop = Math.min(Math.max(list.scrollTop, least), most);
  if (!rowAt(slot)) await load();
  return rowAt(slot);
}

function scrollTo(slot) {
  list.scrollTop = (slot - 1) * ROW;
}

let stale = false;
let running = null;
let destination = null;

/**
 * Fetch the rows in sight, or go to `aim`: `{at: position}`, `{turn}`, `{top: id}`, or `{}` for the
 * end. One fetch runs at a time; whatever is asked for meanwhile shares the next one.
 */
export function load(aim) {
  stale = true;
  destination = aim ?? destination;
  running ??= catchUp().finally(() => (running = null));
  return running;
}

async function catchUp() {
  while (stale) {
    const aim = destination;
    [stale, destination] = [false, null];
    const fresh = await fetchRows(aim ?? inSight());
    if (fresh && !destination) show(fresh, { jumps: !!aim });
  }
}

const inSight = () => (following() ? {} : { slot: topSlot(), top: topRow()?.dataset.id ?? "" });

async function fetchRows(aim) {
  const address = new URLSearchParams(location.search);
  const params = new URLSearchParams({ ...aim, in_sight: pageSize() });
  for (const name of FILTERS) params.set(name, address.get(name) ?? "");
  announce("rows:fetching", params);
  try {
    const headers = { "HX-Request": "true" };
    const response = await fetch(`${root}conversation/rows/?${params}`, { headers });
    const text = await response.text();
    if (response.ok) return document.createRange().createContextualFragment(text);
    const contentType = response.headers.get("Content-Type");
    toastFailure({ status: response.status, contentType, text });
  } catch {
    toastFailure({ status: 0 });
  }
  return null;
}

function show(fresh, { jumps }) {
  const [followed, { scrollTop }, top] = [following(), list, topRow() && placeOf(topRow())];
  Object.assign(list.dataset, fresh.getElementById("rows").dataset);
  replaceRows([...fresh.getElementById("track").children]);
  for (const id of ["bars", "outcome"]) {
    const [old, replacement] = [document, fresh].map((within) => within.getElementById(id));
    if (!old.isEqualNode(replacement)) old.replaceWith(replacement);
  }
  layOut();
  const moved = top ? placeNow(top).slot - top.slot : 0;
  // Setting it needlessly would cut a smooth scroll short.
  if (jumps) scrollTo(Number(list.dataset.at));
  else if (followed) list.scrollTop = list.scrollHeight;
  else if (moved) list.scrollTop = scrollTop + moved * ROW;
  announce("rows:shown");
  stale ||= needsRows();
}

// Each row as the server sent it, before scripts marked it.
const markup = new WeakMap([...rows()].map((row) => [row, row.outerHTML]));

/** Rows that have not changed stay in place, so the browser lays out only the new ones. */
function replaceRows(fresh) {
  const present = new Map([...rows()].map((row) => [markup.get(row), row]));
  const wanted = fresh.map((row) => {
    const html = row.outerHTML;
    markup.set(row, html);
    return present.get(html) ?? row;
  });
  const staying = new Set(wanted);
  for (const row of [...track.childNodes]) if (!staying.has(row)) row.remove();
  wanted.forEach((row, at) => rows()[at] === row || track.insertBefore(row, rows()[at] ?? null));
}

function layOut() {
  const start = Number(list.dataset.start);
  track.style.height = `${count() * ROW}px`;
  track.style.paddingTop = `${(start - 1) * ROW}px`;
  [...rows()].forEach((row, at) => {
    row.ariaPosInSet = start + at;
    row.ariaSetSize = count();
  });
}

function needsRows() {
  const first = Math.max(topSlot() - SPARE_ROWS, 1);
  const last = Math.min(topSlot() + pageSize() + SPARE_ROWS, count());
  return count() > 0 && !(rowAt(first) && rowAt(last));
}

let settling;
list.addEventListener("scroll", () => {
  if (needsRows()) load();
  clearTimeout(settling);
  settling = setTimeout(async () => {
    await running;
    setParams({ at: atEnd() ? null : topRow()?.dataset.position, turn: null });
  }, SETTLE_MS);
});

// New messages come first; the header and the folds can wait for them.
document.addEventListener("page:fetching", ({ detail }) => detail.first.push(load()));

layOut();
scrollTo(Number(list.dataset.at));
new ResizeObserver(() => needsRows() && load()).observe(list);
