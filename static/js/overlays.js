// The one dialog, which opens when htmx fills it, and the menus.

const dialog = document.getElementById("dialog");
const MARGIN = 4;
const MENU_WIDTH = 200;

dialog.addEventListener("htmx:afterSwap", ({ target }) => target === dialog && !dialog.open && dialog.showModal());
dialog.addEventListener("changed", () => dialog.close());
dialog.addEventListener("click", ({ target }) => target.closest("[data-close]") && dialog.close());

/** Hang a menu from its button: below it if there is room, or else above. */
function place(menu) {
  const button = document.querySelector(`[popovertarget="${menu.id}"]`).getBoundingClientRect();
  const below = button.bottom < innerHeight * 0.7;
  const atLeft = button.right < MENU_WIDTH;
  menu.style.left = atLeft ? `${button.left}px` : "auto";
  menu.style.right = atLeft ? "auto" : `${innerWidth - button.right}px`;
  menu.style.top = below ? `${button.bottom + MARGIN}px` : "auto";
  menu.style.bottom = below ? "auto" : `${innerHeight - button.top + MARGIN}px`;
}

// This event does not bubble, so it is caught on its way down.
document.addEventListener(
  "beforetoggle",
  ({ target }) => target.matches(".menu") && place(target),
  { capture: true },
);

document.addEventListener("click", ({ target }) => {
  target.closest(".menu :is(a, button)")?.closest(".menu").hidePopover();
});
