// Short messages at the foot of the page. Their wording comes from the templates and the server.

import { focus } from "./morph.js";

const SHOWN_MS = { done: 3500, failed: 9000, undoable: 15_000 };
const tray = document.getElementById("toasts");

/** Translated strings that only scripts use, by the name of their data attribute. */
export const phrases = document.getElementById("phrases").dataset;

export function toast(text, status = "done") {
  const node = document.getElementById(`toast-${status}`).content.firstElementChild.cloneNode(true);
  node.querySelector("span").textContent = text;
  tray.replaceChildren(node);
  // Showing it anew lifts it above a dialog that opened since the last time.
  tray.togglePopover(false);
  tray.togglePopover(true);
  setTimeout(() => node.remove(), SHOWN_MS[status]);
  return node;
}

/** A toast whose button posts to `address`. */
export function toastUndoable(text, address) {
  toast(text, "undoable").querySelector("button").addEventListener("click", () => {
    if (tray.contains(document.activeElement)) focus(document.getElementById("main"));
    tray.replaceChildren();
    htmx.ajax("POST", address, { source: tray });
  });
}

/** Say why a request failed. Our own refusals are plain text; anything else is a whole page. */
export function toastFailure({ status, contentType, text }) {
  if (contentType?.startsWith("text/plain")) toast(text, "failed");
  else if (status === 401 || status === 403) toast(phrases.signedOut, "failed");
  else if (status) toast(`${phrases.failed} (HTTP ${status})`, "failed");
  else toast(phrases.unreachable, "failed");
}
