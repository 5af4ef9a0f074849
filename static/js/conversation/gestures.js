// Selecting rows with the pointer.

import { list, rowNear } from "./rows.js";
import { inspect, select } from "./selection.js";

// A drag past the list's edge scrolls by this share of the overshoot on each frame.
const SCROLL_SPEED = 0.4;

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
