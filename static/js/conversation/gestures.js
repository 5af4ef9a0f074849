// Selecting rows with the pointer and with the keyboard.

import { count, list, pageSize, placeOf, reveal, rowNear, scrollTo } from "./rows.js";
import { clear, cursorPosition, inspect, select } from "./selection.js";

// A drag past the list's edge scrolls by this share of the overshoot on each frame.
const SCROLL_SPEED = 0.4;
// A held key passes many rows; only the one where it stops is worth fetching.
const KEY_REST_MS = 120;

let pointerY = null;

function followPointer() {
  const row = rowNear(pointerY);
  if (row) select(row, { extend: true });
}

function scrollWhileDragging() {
  if (pointerY === null) return;
  const { top, bottom } = list.getBoundingClientRect();
  const overshoot = Math.min(pointerY - top, 0) + Math.max(pointerY - bottom, 0);
  if (overshoot) {
    list.scrollTop += overshoot * SCROLL_SPEED;
    followPointer();
  }
  requestAnimationFrame(scrollWhileDragging);
}

list.addEventListener("pointerdown", (event) => {
  const row = event.target.closest(".row");
  // A finger that drags is scrolling, so touch selects by tapping.
  if (!row || event.button !== 0 || event.pointerType === "touch") return;
  select(row, { extend: event.shiftKey || extending() });
  pointerY = event.clientY;
  list.setPointerCapture(event.pointerId);
  scrollWhileDragging();
});

list.addEventListener("pointermove", (event) => {
  if (pointerY === null) return;
  pointerY = event.clientY;
  followPointer();
});

list.addEventListener("lostpointercapture", () => {
  if (pointerY === null) return;
  pointerY = null;
  inspect();
});

list.addEventListener("pointerup", (event) => {
  const row = event.target.closest(".row");
  if (!row || event.pointerType !== "touch") return;
  select(row, { extend: extending() });
  inspect();
});

/** "Select from here" stands in for the Shift key, which a phone does not have. */
function extending() {
  return document.getElementById("extend")?.checked;
}

function destination(key) {
  const from = cursorPosition();
  const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -pageSize(), PageDown: pageSize() };
  if (key in moves) return from ? from + moves[key] : placeOf(rowNear(0)).position;
  return { Home: 1, End: count() }[key];
}

let resting;
async function moveTo(position, { extend }) {
  const row = await reveal(position);
  if (!row) return;
  select(row, { extend });
  clearTimeout(resting);
  resting = setTimeout(inspect, KEY_REST_MS);
}

list.addEventListener("keydown", (event) => {
  const wanted = count() ? destination(event.key) : undefined;
  if (wanted === undefined) return;
  event.preventDefault();
  moveTo(Math.min(Math.max(wanted, 1), count()), { extend: event.shiftKey });
});

document.getElementById("jump").addEventListener("submit", (event) => {
  event.preventDefault();
  scrollTo(Number(event.target.elements.at.value));
  list.focus();
});

document.addEventListener("keydown", ({ key, target }) => {
  const isTyping = target.matches("textarea, input:not([type=checkbox])");
  if (key === "Escape" && !isTyping && !document.querySelector(":modal, .menu:popover-open")) clear();
});
