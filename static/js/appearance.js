// Take on the theme that a Context button asked for, and keep it for this tab or frame.
// A classic script, so that it runs before the first paint.

{
  const { dataset } = document.documentElement;
  const asked = new URLSearchParams(location.search).get("theme");
  if (asked !== null) sessionStorage.theme = asked;
  if (sessionStorage.theme) dataset.theme = sessionStorage.theme;
  if (window !== top) dataset.framed = "";
}
