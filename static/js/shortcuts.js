// A key presses the control that names it in data-key. "g s" is two keys, one after the other.

const sheet = document.getElementById("shortcuts");
let leader = "";

export const isTyping = (target) => target.matches("textarea, select, input:not([type=checkbox], [type=radio])");

function act(keys) {
  if (keys === "/") {
    const field = document.querySelector("#main [type=search]");
    field?.focus();
    field?.select();
    return field;
  }
  const control = document.querySelector(`[data-key="${CSS.escape(keys)}"]`);
  control?.click();
  return control;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  // AltGr, which some keyboards need for brackets, arrives as Ctrl and Alt together.
  if (event.metaKey || event.ctrlKey !== event.altKey || event.defaultPrevented) return;
  if (isTyping(target) || document.querySelector("dialog:modal, .menu:popover-open")) return;
  const keys = leader + key;
  leader = keys === "g" ? "g " : "";
  if (act(keys)) event.preventDefault();
});

document.addEventListener("click", ({ target }) => target.closest("#show-shortcuts") && sheet.showModal());
