// The second half of a double click changes nothing, whatever has moved under the pointer by then.

const DOUBLE_MS = 500;
const NEAR_PX = 4;
const ACTING = "button[hx-post], form[hx-post] button:not([type]), .toast button, [data-import-path]";

let last = null;

const isNear = (event) => last && Math.hypot(event.screenX - last.screenX, event.screenY - last.screenY) <= NEAR_PX;

addEventListener("pointermove", (event) => {
  if (!isNear(event)) last = null;
});

addEventListener(
  "click",
  (event) => {
    // A key or a script has no count of clicks.
    if (!event.detail) return;
    const isSecond = isNear(event) && (event.detail > 1 || event.timeStamp - last.timeStamp < DOUBLE_MS);
    last = event;
    if (!(isSecond && event.target.closest(ACTING))) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  { capture: true },
);
