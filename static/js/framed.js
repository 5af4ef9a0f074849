// Inside the Context button's dialog: Esc closes it, and it reopens on the tab that was last used.

import { isHalfTyped } from "./morph.js";

const A_YEAR = 365 * 24 * 3600;
const { tab } = document.body.dataset;

// A draft would outlast the frame.
const wouldLoseTyping = (form) => form?.matches("[hx-post]:not([data-draft])") && [...form].some(isHalfTyped);

if (parent !== window) {
  if (tab) document.cookie = `contextui_tab=${tab}; path=/button/; max-age=${A_YEAR}; samesite=lax`;

  // On the window, so that whatever the page can close with the key has had it first.
  addEventListener("keydown", ({ key, target, defaultPrevented }) => {
    const isTaken = defaultPrevented || document.querySelector(":modal, :popover-open:not(#toasts)");
    if (key === "Escape" && !isTaken && !wouldLoseTyping(target.form)) parent.postMessage("contextui:close", "*");
  });
}
