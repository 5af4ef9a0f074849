// Keep the page true: refetch its own address and morph the difference in.

import { morph } from "./morph.js";
import { toastFailure } from "./toasts.js";

const app = document.getElementById("app");

let stale = false;
let running = null;
let holds = 0;
// Counts the moments after which an answer that is already on its way must not be shown.
let epoch = 0;

/** One fetch runs at a time; whatever is asked for meanwhile shares the next one. */
export function refresh() {
  stale = true;
  if (!holds) running ??= catchUp();
  return running;
}

async function catchUp() {
  try {
    while (stale && !holds) await fetchAndMorph();
  } finally {
    running = null;
  }
}

async function fetchAndMorph() {
  stale = false;
  const began = epoch;
  const url = new URL(location);
  // A listener may put more urgent work first, which would otherwise compete for the server.
  const first = [];
  document.dispatchEvent(new CustomEvent("page:fetching", { detail: { url, first } }));
  await Promise.all(first);
  const fresh = await fetchPage(url);
  if (epoch !== began) stale = true;
  else if (fresh) show(fresh);
}

async function fetchPage(url) {
  try {
    const response = await fetch(url, { headers: { "HX-Request": "true" } });
    if (response.redirected) {
      // Another page, which may need scripts that this one has not loaded.
      location.replace(response.url);
      return null;
    }
    const text = await response.text();
    if (response.ok) return new DOMParser().parseFromString(text, "text/html");
    const contentType = response.headers.get("Content-Type");
    toastFailure({ status: response.status, contentType, text });
  } catch {
    toastFailure({ status: 0 });
  }
  return null;
}

function show(fresh) {
  document.title = fresh.title;
  morph(app, fresh.getElementById("app"));
}

/** Stop updates, for the length of a drag. Call the result to let them through again. */
export function hold() {
  holds += 1;
  epoch += 1;
  return () => {
    holds -= 1;
    refresh();
  };
}

/** Refresh after a change of our own, which an answer already on its way would not show. */
export function refreshNow() {
  epoch += 1;
  return refresh();
}

/** This page's address with these parameters; an empty one is left out. */
export function withParams(params) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(params)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url;
}

/** Write view state into the address, so that a refresh or a reload keeps it. */
export function setParams(params) {
  history.replaceState(null, "", withParams(params));
}

/** Show another view of this page, which Back leaves again. */
export function visit(url) {
  history.pushState(null, "", url);
  refreshNow();
}
