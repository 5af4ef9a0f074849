// Show each <time> as "5 min. ago", with the exact moment in the browser's zone as its tooltip.

import { refresh } from "./page.js";

const UNITS = [
  ["year", 365 * 86400],
  ["month", 30 * 86400],
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

const { lang } = document.documentElement;
const relative = new Intl.RelativeTimeFormat(lang, { numeric: "auto", style: "narrow" });
const exact = new Intl.DateTimeFormat(lang, { dateStyle: "medium", timeStyle: "medium" });

function ago(moment) {
  const seconds = (Date.now() - moment) / 1000;
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
  return unit ? relative.format(-Math.floor(seconds / length), unit) : relative.format(0, "second");
}

function paint() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const moment = new Date(time.dateTime);
    time.textContent = ago(moment);
    time.title = exact.format(moment);
  }
}

paint();
setInterval(() => {
  paint();
  // Nothing announces that a harness has fallen silent.
  if (new Date(document.querySelector("[data-until]")?.dataset.until) < Date.now()) refresh();
}, 30_000);
document.addEventListener("page:morphed", paint);
document.addEventListener("htmx:afterSwap", paint);
