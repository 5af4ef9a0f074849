// Rank records and pins, by dragging a handle or with the arrow keys on it.
//
// A move is sent as "before or after this neighbour". That stays right when the list is filtered,
// or when the server has a record that this page has not seen yet.

import { hold } from "./page.js";

const ITEM = "[data-ranked]";
let sending = Promise.resolve();

const itemsOf = (list) => [...list.querySelectorAll(ITEM)];

function send(item, neighbour, after) {
  const values = { neighbour: neighbour.dataset.ranked, after };
  const resume = hold();
  // Quick key presses must reach the server in order. A failure has been shown by then.
  sending = sending
    .then(() => htmx.ajax("POST", item.dataset.moveUrl, { source: item, values }))
    .then(resume, resume);
}

function dropped({ item, to: list, oldDraggableIndex, newDraggableIndex: index }) {
  if (index === oldDraggableIndex) return;
  const items = itemsOf(list);
  send(item, items[index ? index - 1 : 1], index > 0);
}

function makeSortable(list) {
  let resume;
  Sortable.create(list, {
    draggable: ITEM,
    handle: ".grip",
    animation: 120,
    // The browser's own drag image looks different everywhere, and touch screens have none.
    forceFallback: true,
    onChoose: () => (resume = hold()),
    // Deferred, so that `onEnd` has taken its own hold before this one is let go.
    onUnchoose: () => queueMicrotask(resume),
    onEnd: dropped,
  });
}

function attach() {
  for (const list of document.querySelectorAll("[data-ranking]")) {
    if (!Sortable.get(list)) makeSortable(list);
  }
}

document.addEventListener("keydown", (event) => {
  const item = event.target.closest(".grip")?.closest(ITEM);
  if (!item) return;
  const items = itemsOf(item.parentElement);
  const index = items.indexOf(item);
  const wanted = { ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: items.length - 1 };
  if (!(event.key in wanted)) return;
  event.preventDefault();
  const neighbour = items[wanted[event.key]];
  if (!neighbour || neighbour === item) return;
  const after = wanted[event.key] > index;
  neighbour[after ? "after" : "before"](item);
  event.target.focus();
  send(item, neighbour, after);
});

attach();
document.addEventListener("page:morphed", attach);
