// The list of messages. Rows have one height, so the scrollbar can stand for the whole
// conversation while the page holds only the stretch around what is in sight.

import { refresh, setParams } from "../page.js";

// Fetch a new stretch when fewer rows than this are left beyond either edge of the viewport.
const SPARE_ROWS = 20;
const SETTLE_MS = 200;

export const list = document.getElementById("rows");
const track = list.firstElementChild;
const ROW = parseFloat(getComputedStyle(list).getPropertyValue("--row"));

export const count = () => Number(list.dataset.count);
export const rows = () => track.children;
export const rowAt = (position) => rows()[position - Number(list.dataset.start)];
export const placeOf = (row) => ({ id: row.dataset.id, position: Number(row.ariaPosInSet) });
export const pageSize = () => Math.floor(list.clientHeight / ROW);

const topPosition = () => Math.floor(list.scrollTop / ROW) + 1;
const atEnd = () => list.scrollHeight - list.scrollTop - list.clientHeight < ROW / 2;
const following = () => atEnd() && !list.querySelector("[aria-selected=true]");

/** Where a message is now: a fold above it moves it. The server tracks those we asked about. */
export function positionNow({ id, position }) {
  const row = document.getElementById(`row-${id}`);
  return row ? placeOf(row).position : (JSON.parse(list.dataset.tracked)[id] ?? position);
}

/** The row at a height on the screen, or the nearest one in sight. */
export function rowNear(y) {
  const { top, bottom } = list.getBoundingClientRect();
  const offset = Math.min(Math.max(y, top), bottom - 1) - top + list.scrollTop;
  return rowAt(Math.min(Math.floor(offset / ROW) + 1, count()));
}

/** Scroll just enough to show a position, and give its row once it has been fetched. */
export async function reveal(position) {
  const [least, most] = [position * ROW - list.clientHeight, (position - 1) * ROW];
  list.scrollTop = Math.min(Math.max(list.scrollTop, least), most);
  if (!rowAt(position)) await refresh();
  return rowAt(position);
}

export function scrollTo(position) {
  list.scrollTop = (position - 1) * ROW;
}

function layOut() {
  track.style.height = `${count() * ROW}px`;
  track.style.paddingTop = `${(list.dataset.start - 1) * ROW}px`;
}

function needsRows() {
  const first = Math.max(topPosition() - SPARE_ROWS, 1);
  const last = Math.min(topPosition() + pageSize() + SPARE_ROWS, count());
  return count() > 0 && !(rowAt(first) && rowAt(last));
}

let settling;
list.addEventListener("scroll", () => {
  if (needsRows()) refresh();
  clearTimeout(settling);
  settling = setTimeout(() => setParams({ at: atEnd() ? null : topPosition() }), SETTLE_MS);
});

document.addEventListener("page:fetching", ({ detail: { url } }) => {
  url.searchParams.set("in_sight", pageSize());
  url.searchParams.delete("at");
  if (following()) return;
  url.searchParams.set("at", topPosition());
  const top = rowAt(topPosition());
  if (top) url.searchParams.set("top", top.dataset.id);
});

let before;
document.addEventListener("page:morphing", () => {
  const top = rowAt(topPosition());
  before = { following: following(), scrollTop: list.scrollTop, top: top && placeOf(top) };
});

document.addEventListener("page:morphed", () => {
  layOut();
  const moved = before.top ? positionNow(before.top) - before.top.position : 0;
  // Setting it needlessly would cut a smooth scroll short.
  if (before.following) list.scrollTop = list.scrollHeight;
  else if (moved) list.scrollTop = before.scrollTop + moved * ROW;
  if (needsRows()) refresh();
});

layOut();
scrollTo(Number(list.dataset.at));
