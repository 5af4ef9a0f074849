// What is typed in a form[data-draft] outlasts a closed dialog, another tab of the page and a reload,
// until it is saved or cancelled. The attribute tells apart forms that post to one address.

import { isChanged } from "./morph.js";

const FIELDS = "textarea, select, input:not([type=hidden]), [name=seen], [name=version]";
const known = new WeakSet();

const keyOf = (form) => `draft ${form.getAttribute("hx-post")} ${form.dataset.draft}`;
const draftOf = ({ target }) => target.closest?.("form[data-draft]");
const forget = (form) => form && sessionStorage.removeItem(keyOf(form));

const fieldsOf = (form) => [...form.querySelectorAll(FIELDS)];
const stateOf = (field) => (field.type === "checkbox" ? "checked" : "value");

function keep(form) {
  const fields = fieldsOf(form).filter((field) => isChanged(field) || !form.matches("[data-sends-changes]"));
  // The version that the draft began from must stay, or saving would overwrite a newer one unasked.
  for (const field of fields) if (field.type === "hidden") field.dataset.keep = "editing";
  sessionStorage.setItem(keyOf(form), JSON.stringify(fields.map((field) => [field.name, field[stateOf(field)]])));
}

function restore(form) {
  const kept = JSON.parse(sessionStorage.getItem(keyOf(form)));
  if (!kept) return;
  // A form that comes back refused holds the draft already, and perhaps a newer version.
  if (form.querySelector(".error, [data-conflict]")) return keep(form);
  const states = new Map(kept);
  for (const field of fieldsOf(form).filter(({ name }) => states.has(name))) {
    field[stateOf(field)] = states.get(field.name);
    field.closest("details")?.setAttribute("open", "");
  }
  form.querySelector("textarea")?.dispatchEvent(new Event("input", { bubbles: true }));
}

function restoreNew() {
  for (const form of document.querySelectorAll("form[data-draft]")) {
    if (!known.has(form)) restore(form);
    known.add(form);
  }
}

document.addEventListener("input", (event) => draftOf(event) && keep(draftOf(event)));
// On its way down, since the dialog and the pane drop the form when they hear of it.
document.addEventListener("changed", (event) => forget(draftOf(event)), { capture: true });
// Reset gives up one setting, and what is typed in the others stays.
document.addEventListener("changed", ({ target: { name, form } }) => {
  if (name === "reset") queueMicrotask(() => keep(form));
});
// Esc presses Cancel by script, and is too easily hit to lose a draft.
document.addEventListener("click", (event) => {
  if (event.isTrusted && event.target.closest("footer [data-close], [type=reset]")) forget(draftOf(event));
});
for (const name of ["DOMContentLoaded", "htmx:afterSettle"]) document.addEventListener(name, restoreNew);
