// The keyboard: moving through the rows, and from turn to turn.

import { isTyping } from "../shortcuts.js";
import { go, hasPane } from "./address.js";
import { count, list, load, pageSize, placeOf, reveal, rowAt, topRow } from "./rows.js";
import { clear, cursorPlace, inspect, isInspected, moveCursor, select } from "./selection.js";

// A held key passes many rows; only the one where it stops is worth fetching.
const KEY_REST_MS = 120;
// These work wherever the focus is.
const LETTERS = { j: "ArrowDown", J: "ArrowDown", k: "ArrowUp", K: "ArrowUp" };
const PANE_KEYS = ["f", "t", "x", "r", "p", "v"];
const TURNS = { "[": -1, "]": 1 };

function destination(key) {
  const from = cursorPlace()?.slot;
  const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -pageSize(), PageDown: pageSize() };
  if (key in moves) return from ? from + moves[key] : topRow() && placeOf(topRow()).slot;
  return { Home: 1, End: count() }[key];
}

let resting;

function openPane(then) {
  clearTimeout(resting);
  inspect({ inPassing: true, then });
}

async function moveTo(slot, { extend = false } = {}) {
  const row = await reveal(Math.min(Math.max(slot, 1), count()));
  if (!row) return;
  list.focus({ preventScroll: true });
  select(row, { extend });
  clearTimeout(resting);
  resting = setTimeout(openPane, KEY_REST_MS);
}

/** Back goes to the start of this turn first, as a player's button does. */
async function moveByTurn(step) {
  const row = rowAt(cursorPlace()?.slot) ?? topRow();
  if (!row) return;
  const within = step < 0 && row.dataset.kind !== "person";
  await load({ turn: Math.max(Number(row.dataset.turn) + (within ? 0 : step), 1) });
  await moveTo(Number(list.dataset.at));
}

// Each press starts from where the one before has arrived.
let turning = Promise.resolve();

function onKey(event) {
  const { key, target } = event;
  const slot = count() ? destination(LETTERS[key] ?? (target === list && key)) : undefined;
  if (slot !== undefined) moveTo(slot, { extend: event.shiftKey });
  else if (key in TURNS) turning = turning.finally(() => moveByTurn(TURNS[key]));
  else if (key === ":") document.getElementById("jump-to").select();
  else if (PANE_KEYS.includes(key) && !isInspected()) pressLater(key);
  else return;
  event.preventDefault();
}

/** A key right after a move is meant for the new row, whose pane has not come yet. */
function pressLater(key) {
  const press = () => document.querySelector(`#inspector [data-key="${key}"]`)?.click();
  openPane(press);
}

// Ahead of shortcuts.js, which presses the pane's buttons.
document.body.addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey !== event.altKey) return;
  if (document.querySelector(":modal, .menu:popover-open")) return;
  if (!isTyping(event.target)) {
    if (event.key === "Escape") dismiss(event);
    else onKey(event);
  } else if (event.key === "Escape" && event.target.matches("#keep, #fold-summary")) dismiss(event);
});

function dismiss(event) {
  if (cursorPlace() || hasPane()) event.preventDefault();
  clear();
}

document.getElementById("jump").addEventListener("submit", async (event) => {
  event.preventDefault();
  const at = String(Math.max(Number(event.target.elements.at.value), 1));
  go({ at });
  list.focus();
  await load({ at });
  const row = rowAt(Number(list.dataset.at));
  if (row) moveCursor(row);
});
