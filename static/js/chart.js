// What the charts share. One draws the JSON at its `src`, and again when that address changes.
// Its one child, a [data-keep] element, holds the drawing through live updates.

import { toastFailure } from "./toasts.js";

const { lang } = document.documentElement;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const wholeSteps = [0, 1, 2, 3, 4, 5].flatMap((power) => [1, 2, 5].map((n) => n * 10 ** power));

export const exact = (_plot, value) => value?.toLocaleString(lang) ?? "";

/** A subclass has `describe(data)`, which gives uPlot's `columns` and its own `options`. */
export class Chart extends HTMLElement {
  static observedAttributes = ["src"];

  plot;
  #data;
  #redraw = () => this.draw();
  #resizing = new ResizeObserver(() => this.plot?.setSize(this.#size));

  connectedCallback() {
    this.#resizing.observe(this);
    document.addEventListener("page:themed", this.#redraw);
    this.draw();
  }

  disconnectedCallback() {
    this.#resizing.disconnect();
    document.removeEventListener("page:themed", this.#redraw);
    this.plot?.destroy();
    this.plot = null;
  }

  async attributeChangedCallback(_name, before, address) {
    if (address === before) return;
    const response = await fetch(address).catch(() => ({ status: 0 }));
    if (!response.ok) return toastFailure({ status: response.status });
    const data = await response.json();
    if (address !== this.getAttribute("src")) return;
    this.#data = data;
    this.draw();
  }

  get #size() {
    const height = parseFloat(getComputedStyle(this).getPropertyValue("--height"));
    return { width: this.clientWidth, height };
  }

  /** A canvas knows neither variables nor light-dark(), so let an element work them out. */
  colour(variable, kind = "") {
    const probe = this.appendChild(document.createElement("span"));
    probe.dataset.kind = kind;
    probe.style.color = `var(${variable})`;
    const { color } = getComputedStyle(probe);
    probe.remove();
    return color;
  }

  #axis(options) {
    const font = `11px ${getComputedStyle(this).fontFamily}`;
    return { font, stroke: this.colour("--muted"), ticks: { show: false }, ...options };
  }

  draw() {
    if (!this.#data || !this.isConnected) return;
    const { columns, options } = this.describe(this.#data);
    this.plot?.destroy();
    this.plot = new uPlot({ ...this.#frame(), ...options }, columns, this.firstElementChild);
  }

  #frame() {
    return {
      ...this.#size,
      cursor: { y: false },
      scales: { x: { time: false }, y: { range: (_plot, _least, most) => [0, most * 1.05] } },
      axes: [
        this.#axis({ size: 26, grid: { show: false }, incrs: wholeSteps }),
        this.#axis({
          size: 44,
          grid: { stroke: this.colour("--line"), width: 1 },
          values: (_plot, ticks) => ticks.map((tick) => compact.format(tick).replace("K", "k")),
        }),
      ],
    };
  }
}

/** A limit far above everything would only flatten the chart. */
export const isNear = (limit, values) => limit && values.some((value) => value > limit / 2);
