// Take on the theme that the person chose, or for this tab or frame, the one that a Context button
// asked for. A classic script, so that it runs before the first paint.

{
  const { dataset } = document.documentElement;
  const asked = new URLSearchParams(location.search).get("theme");
  if (asked !== null) sessionStorage.theme = asked;
  if (window !== top) dataset.framed = "";

  const apply = () => {
    dataset.theme = sessionStorage.theme || localStorage.theme || "";
    for (const choice of document.querySelectorAll("#theme-menu button")) {
      choice.ariaPressed = choice.value === dataset.theme;
    }
    document.dispatchEvent(new Event("page:themed"));
  };

  document.addEventListener("click", ({ target }) => {
    const choice = target.closest("#theme-menu button");
    if (!choice) return;
    localStorage.theme = choice.value;
    sessionStorage.removeItem("theme");
    // Or a reload would bring the chat's theme back.
    const url = new URL(location);
    url.searchParams.delete("theme");
    history.replaceState(null, "", url);
    apply();
  });

  document.addEventListener("DOMContentLoaded", apply);
  addEventListener("storage", apply);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", apply);
  apply();
}
