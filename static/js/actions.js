// What follows a click or a submit. htmx sends the request; the server answers a change with
// 204 and a "changed" event, and the page then refreshes itself.

import { release } from "./morph.js";
import { refreshNow, setParams } from "./page.js";
import { phrases, toast, toastFailure } from "./toasts.js";

const on = (name, handler) => document.addEventListener(name, handler);

on("changed", ({ target }) => {
  if (target.matches("form")) release(target);
  refreshNow();
});

on("notice", ({ detail }) => toast(detail.message));

on("htmx:sendError", () => toastFailure({ status: 0 }));

on("htmx:responseError", ({ detail: { xhr } }) => {
  const contentType = xhr.getResponseHeader("Content-Type");
  toastFailure({ status: xhr.status, contentType, text: xhr.responseText });
});

on("htmx:afterSettle", ({ target }) => target.querySelector("[aria-invalid=true]")?.focus());

on("input", ({ target }) => {
  if (!target.matches("[data-filter]")) return;
  setParams({ [target.name]: target.value, page: null });
  refreshNow();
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
  if (event.key === "Escape") form.querySelector("[type=reset]")?.click();
});

on("click", async ({ target }) => {
  const source = target.closest("[data-copy]")?.dataset.copy;
  if (!source) return;
  await navigator.clipboard.writeText(document.getElementById(source).textContent);
  toast(phrases.copied);
});
