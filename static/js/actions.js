// What follows a click or a submit. htmx sends the request; the server answers a change with
// 204 and a "changed" event, and the page then refreshes itself.

import { focus, isChanged, release, settle } from "./morph.js";
import { refreshNow, setParams, visit, withParams } from "./page.js";
import { phrases, toast, toastFailure, toastUndoable } from "./toasts.js";

const on = (name, handler) => document.addEventListener(name, handler);

on("changed", ({ target }) => {
  if (target.matches("form")) release(target);
  if (target.name === "reset") release(target.closest(".setting"));
  refreshNow();
});

on("notice", ({ detail: { message, undo } }) => (undo ? toastUndoable(message, undo) : toast(message)));

on("htmx:sendError", () => toastFailure({ status: 0 }));

// A 422 with markup is a form with its errors. One in plain text is a refusal like any other.
on("htmx:beforeSwap", ({ detail }) => {
  const isText = detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  if (isText && detail.xhr.status === 422) Object.assign(detail, { shouldSwap: false, isError: true });
});

// What the person has not touched may be out of date by now, and must not be written back.
on("htmx:configRequest", ({ target, detail: { formData } }) => {
  if (!target.matches("[data-sends-changes]")) return;
  for (const field of target.querySelectorAll("input:not([type=hidden]), select")) {
    if (!isChanged(field)) formData.delete(field.name);
  }
});

on("htmx:responseError", ({ detail: { xhr } }) => {
  const contentType = xhr.getResponseHeader("Content-Type");
  toastFailure({ status: xhr.status, contentType, text: xhr.responseText });
});

on("htmx:afterSettle", ({ target }) => target.querySelector("[aria-invalid=true]")?.focus());

// A swap that takes the focused button away must not send the next Tab back to the top of the page.
on("htmx:beforeSwap", ({ target }) => {
  if (!target.contains(document.activeElement)) return;
  const heirs = [target, target.parentElement];
  const inherit = () => document.activeElement === document.body && focus(heirs.find((node) => node.isConnected));
  document.addEventListener("htmx:afterSettle", inherit, { once: true });
});

on("input", ({ target }) => {
  if (!target.matches("[data-filter]")) return;
  const params = { [target.name]: target.value, page: null };
  // Back undoes a choice, or a whole search, but not each letter of one.
  const goesOn = target.matches("input") && new URLSearchParams(location.search).has(target.name);
  if (!goesOn) return visit(withParams(params));
  setParams(params);
  refreshNow();
});

on("click", (event) => {
  const link = event.target.closest("a[data-visit]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  followAddress();
  visit(link.dataset.step ? stepped(link) : link.href);
});

/** From the address, since presses can come faster than the page that would renew the link. */
function stepped({ dataset: { step, last }, href }) {
  const url = new URL(href);
  const present = Number(new URLSearchParams(location.search).get("request"));
  if (present) url.searchParams.set("request", Math.min(Math.max(present + Number(step), 1), last));
  return url;
}

/** Let the next morph overwrite the filters, which would otherwise count as half-typed. */
function followAddress() {
  for (const field of document.querySelectorAll("[data-filter]")) settle(field);
}

addEventListener("popstate", async () => {
  followAddress();
  await refreshNow();
  document.body.dispatchEvent(new Event("revisited"));
});

on("click", ({ target }) => {
  const button = target.closest("[data-param]");
  if (!button) return;
  setParams({ [button.name]: button.value });
  refreshNow();
});

on("reset", ({ target }) => {
  target.closest("[data-keep=editing]")?.removeAttribute("data-keep");
  refreshNow();
});

on("keydown", (event) => {
  const { form } = event.target;
  if (!form || event.isComposing) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  const cancel = event.key === "Escape" && form.querySelector("[type=reset]");
  if (!cancel) return;
  event.preventDefault();
  cancel.click();
});

on("click", async ({ target }) => {
  const source = target.closest("[data-copy]")?.dataset.copy;
  if (!source) return;
  try {
    await navigator.clipboard.writeText(document.getElementById(source).textContent);
    toast(phrases.copied);
  } catch {
    toast(phrases.notCopied, "failed");
  }
});
