// The selected range, and the inspector beside the list that shows it.
//
// Only its two ends are remembered, so a range may span rows that were never fetched.

import { list, placeOf, positionNow, rows, scrollTo } from "./rows.js";

const inspector = document.getElementById("inspector");

// Each end is {id, position}. `anchor` is where the selection began; `cursor` is the end that moves.
let anchor = null;
let cursor = null;

export const cursorPosition = () => cursor?.position;

export function select(row, { extend }) {
  cursor = placeOf(row);
  anchor = extend && anchor ? anchor : cursor;
  paint();
}

/** Show the selection: one message to read, or a range to fold. */
export function inspect() {
  if (!anchor) return;
  const [first, last] = [anchor, cursor].sort((a, b) => a.position - b.position);
  const { messageUrl, previewUrl } = list.dataset;
  const [url, values] =
    first.id === last.id
      ? [messageUrl, { id: first.id }]
      : [previewUrl, { first: first.id, last: last.id }];
  htmx.ajax("GET", url, { source: inspector, target: inspector, values });
}

export function clear() {
  anchor = cursor = null;
  if (inspector.contains(document.activeElement)) list.focus({ preventScroll: true });
  htmx.trigger(inspector, "htmx:abort");
  inspector.replaceChildren();
  paint();
}

/** The whole steps that the fold being previewed would take. */
const snapped = () => inspector.querySelector("[data-snapped]")?.dataset;

function paint() {
  const ends = anchor ? [anchor.position, cursor.position] : [];
  const [first, last] = [Math.min(...ends), Math.max(...ends)];
  const fold = snapped();
  for (const row of rows()) {
    const { position } = placeOf(row);
    row.ariaSelected = first <= position && position <= last;
    row.classList.toggle("cursor", position === cursor?.position);
    row.classList.toggle("snapped", fold?.start <= position && position <= fold?.end);
  }
  if (cursor) list.setAttribute("aria-activedescendant", `row-${cursor.id}`);
  else list.removeAttribute("aria-activedescendant");
}

/** Compact chooses its own range: show it as if the person had selected it. */
function adopt({ first, last, start, end }) {
  anchor = { id: first, position: Number(start) };
  cursor = { id: last, position: Number(end) };
  // The row above shows where the range begins.
  scrollTo(anchor.position - 1);
}

inspector.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target === inspector && inspector.querySelector("[data-adopt]")) adopt(snapped());
  paint();
});

// Moving one end of the range replaces the preview, but not a summary that the person has typed.
let draft = null;
inspector.addEventListener("input", ({ target }) => {
  if (target.name === "summary") draft = { anchor, text: target.value };
});
inspector.addEventListener("htmx:afterSettle", ({ target }) => {
  const field = inspector.querySelector("[name=summary]");
  if (target !== inspector || !field || !anchor || draft?.anchor !== anchor) return;
  field.value = draft.text;
  htmx.trigger(field, "input");
});

inspector.addEventListener("changed", clear);
inspector.addEventListener("click", ({ target }) => target.closest("[data-close]") && clear());

document.addEventListener("page:fetching", ({ detail: { url } }) => {
  for (const end of anchor ? [anchor, cursor] : []) url.searchParams.append("track", end.id);
});

let { version } = list.dataset;
document.addEventListener("page:morphed", () => {
  for (const end of anchor ? [anchor, cursor] : []) end.position = positionNow(end);
  paint();
  if (version !== list.dataset.version) htmx.trigger(document.body, "conversation:changed");
  ({ version } = list.dataset);
});
