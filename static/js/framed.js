// Inside the Context button's dialog: Esc closes it, and it reopens on the tab that was last used.

const A_YEAR = 365 * 24 * 3600;
const { tab } = document.body.dataset;

if (parent !== window) {
  if (tab) document.cookie = `contextui_tab=${tab}; path=/button/; max-age=${A_YEAR}; samesite=lax`;

  // On the window, so that whatever the page can close with the key has had it first.
  addEventListener("keydown", ({ key, target, defaultPrevented }) => {
    const isTaken = defaultPrevented || target.form || document.querySelector(":modal, :popover-open:not(#toasts)");
    if (key === "Escape" && !isTaken) parent.postMessage("contextui:close", "*");
  });
}
