// Filtering the rows by text, kind and tool, and following Back and Forward.

import { go, params } from "./address.js";
import { FILTERS, list, load } from "./rows.js";
import { cursorPlace, restore } from "./selection.js";

const form = document.getElementById("filters");

function apply(options) {
  go(Object.fromEntries(new FormData(form)), options);
  // The message being read stays in sight, among its neighbours again once the filter is gone.
  load(cursorPlace() ? { top: cursorPlace().id } : { at: 1 });
}

function fill(values) {
  for (const name of FILTERS) form.elements[name].value = values[name] ?? "";
}

// A word is one step back, not one for each letter.
form.addEventListener("input", ({ target }) => apply({ replace: target.name === "q" && !!params().q }));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  list.focus();
});

document.getElementById("listing").addEventListener("click", ({ target }) => {
  if (!target.closest("[data-unfilter]")) return;
  fill({});
  apply();
  list.focus();
});

addEventListener("popstate", () => {
  const { at, turn } = params();
  fill(params());
  restore();
  load({ at: at ?? "", turn: turn ?? "" });
});
