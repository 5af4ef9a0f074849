// <line-chart src="…"> draws the JSON at that address, and again when the address changes:
// {x: label, series: [{label, colour: "--variable", values}], limit: {label, value}}.
// Its one child, a [data-keep] element, holds the drawing through live updates.

import { toastFailure } from "./toasts.js";

const HEIGHT = 230;
const { lang } = document.documentElement;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const exact = (_plot, value) => (value === null ? "" : value.toLocaleString(lang));
const darkness = matchMedia("(prefers-color-scheme: dark)");

class LineChart extends HTMLElement {
  static observedAttributes = ["src"];

  #data;
  #plot;
  #redraw = () => this.#draw();
  #resizing = new ResizeObserver(() => this.#plot?.setSize(this.#size));

  connectedCallback() {
    this.#resizing.observe(this);
    darkness.addEventListener("change", this.#redraw);
    this.#draw();
  }

  disconnectedCallback() {
    this.#resizing.disconnect();
    darkness.removeEventListener("change", this.#redraw);
    this.#plot?.destroy();
    this.#plot = null;
  }

  async attributeChangedCallback(_name, before, address) {
    if (address === before) return;
    const response = await fetch(address).catch(() => ({ status: 0 }));
    if (!response.ok) return toastFailure({ status: response.status });
    this.#data = await response.json();
    this.#draw();
  }

  get #size() {
    return { width: this.clientWidth, height: HEIGHT };
  }

  /** A canvas knows neither variables nor light-dark(), so let an element work them out. */
  #colour(variable) {
    this.style.color = `var(${variable})`;
    const { color } = getComputedStyle(this);
    this.style.color = "";
    return color;
  }

  #axis(options) {
    const font = `11px ${getComputedStyle(this).fontFamily}`;
    return { font, stroke: this.#colour("--muted"), ticks: { show: false }, ...options };
  }

  #draw() {
    if (!this.#data || !this.isConnected) return;
    const { x, series, limit } = this.#data;
    const steps = series[0].values.map((_, index) => index + 1);
    const lines = [...series];
    // A limit far above everything would only flatten the lines.
    if (limit && series.some(({ values }) => values.some((value) => value > limit.value / 2))) {
      lines.push({ ...limit, colour: "--danger", dash: [4, 4], values: steps.map(() => limit.value) });
    }
    this.#plot?.destroy();
    const data = [steps, ...lines.map(({ values }) => values)];
    this.#plot = new uPlot(this.#options(x, lines), data, this.firstElementChild);
  }

  #options(x, lines) {
    const drawn = lines.map(({ label, colour, dash }) => {
      const look = { stroke: this.#colour(colour), width: dash ? 1 : 1.75, dash };
      return { label, value: exact, points: { show: false }, ...look };
    });
    return {
      ...this.#size,
      cursor: { y: false },
      scales: { x: { time: false }, y: { range: (_plot, _least, most) => [0, most * 1.05] } },
      series: [{ label: x, value: exact }, ...drawn],
      axes: [
        this.#axis({ size: 26, grid: { show: false }, incrs: wholeSteps() }),
        this.#axis({
          size: 44,
          grid: { stroke: this.#colour("--line"), width: 1 },
          values: (_plot, ticks) => ticks.map((tick) => compact.format(tick).replace("K", "k")),
        }),
      ],
    };
  }
}

const wholeSteps = () => [0, 1, 2, 3, 4, 5].flatMap((power) => [1, 2, 5].map((n) => n * 10 ** power));

customElements.define("line-chart", LineChart);
