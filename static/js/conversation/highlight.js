// Light up the messages that a record's link points at.

import { setParams } from "../page.js";
import { list, placeOf, rows } from "./rows.js";

const SHOWN_MS = 3000;

const params = new URLSearchParams(location.search);
let range = params.has("to") ? [Number(params.get("at")), Number(params.get("to"))] : null;

function paint() {
  for (const row of rows()) {
    const { position } = placeOf(row);
    row.classList.toggle("highlighted", !!range && range[0] <= position && position <= range[1]);
  }
}

if (range) {
  paint();
  setParams({ to: null });
  list.addEventListener("rows:shown", paint);
  setTimeout(() => {
    range = null;
    paint();
    list.removeEventListener("rows:shown", paint);
  }, SHOWN_MS);
}
