// <request-chart> stacks each request's tokens by kind. A click opens a request and a drag zooms;
// both go through the address, so that Back undoes them.

import { Chart, exact, isNear } from "./chart.js";
import { visit, withParams } from "./page.js";

const MARK_SHAPES = { handoff: "◆", fold: "▼", trim: "●" };
const LEAST_DRAG = 6;
// With more requests than this, gaps between their bars would only flicker.
const MOST_BARS = 60;
const FEWEST_SLOTS = 12;

function element(tag, text, dataset = {}) {
  const node = document.createElement(tag);
  node.textContent = text;
  Object.assign(node.dataset, dataset);
  return node;
}

class RequestChart extends Chart {
  static observedAttributes = ["src", "chosen"];

  #pressed = false;
  #stale = false;

  attributeChangedCallback(name, ...values) {
    if (name === "src") super.attributeChangedCallback(name, ...values);
    else this.plot?.redraw(false);
  }

  /** A new step must not take the chart from under a drag. */
  draw() {
    this.#stale = this.#pressed;
    if (!this.#pressed) super.draw();
  }

  describe(data) {
    const { x, kinds, reported, estimated, limit } = data;
    const tops = [];
    for (const { values } of kinds) tops.push(values.map((value, at) => value + (tops.at(-1)?.[at] ?? 0)));
    const tip = Object.assign(document.createElement("dl"), { className: "chart-tip", hidden: true });
    const ceiling = isNear(limit, estimated.values) ? limit : null;
    const most = Math.max(ceiling, ...estimated.values, ...reported.values);
    const [first, last] = [x.values[0], Math.max(x.values.at(-1), x.values[0] + FEWEST_SLOTS)];
    return {
      // The tallest is drawn first, and each lower one over it.
      columns: [x.values, ...tops.reverse(), reported.values],
      options: {
        padding: [18, 8, 0, 0],
        legend: { show: false },
        cursor: { y: false, points: { show: false }, drag: { setScale: false } },
        scales: { x: { time: false, range: [first - 0.5, last + 0.5] }, y: { range: [0, most * 1.04] } },
        series: [{}, ...this.#layers(kinds, x.values.length), this.#reportedLine(x.values.length)],
        hooks: {
          init: [(plot) => this.#listen(plot, tip)],
          draw: [(plot) => this.#annotate(plot, data, ceiling)],
          setCursor: [(plot) => this.#explain(plot, tip, data)],
        },
      },
    };
  }

  #layers(kinds, count) {
    const shape = count > MOST_BARS ? {} : { paths: uPlot.paths.bars({ size: [0.82] }) };
    return kinds.toReversed().map(({ kind }) => ({
      fill: this.colour("--area", kind),
      width: 0,
      points: { show: false },
      ...shape,
    }));
  }

  #reportedLine(count) {
    const stroke = this.colour("--text");
    const points = { show: count <= MOST_BARS, size: 4, fill: stroke };
    return { stroke, width: 1.25, spanGaps: true, points };
  }

  #listen(plot, tip) {
    plot.over.append(tip);
    plot.over.addEventListener("mousedown", (press) => {
      if (press.button) return;
      this.#pressed = true;
      addEventListener("mouseup", (release) => this.#act(plot, press, release), { once: true, capture: true });
    });
  }

  #act(plot, press, release) {
    const { left } = plot.over.getBoundingClientRect();
    const [from, to] = [press, release].map(({ clientX }) => plot.data[0][plot.posToIdx(clientX - left)]);
    const dragged = Math.abs(release.clientX - press.clientX) >= LEAST_DRAG && from !== to;
    const zoomed = { first: Math.min(from, to), last: Math.max(from, to) };
    visit(withParams(dragged ? zoomed : { request: to, offset: null }));
    this.#pressed = false;
    if (this.#stale) this.draw();
  }

  #annotate(plot, { marks, breaks }, ceiling) {
    const { ctx, bbox } = plot;
    const rule = (colour, dash, ...box) => {
      ctx.strokeStyle = colour;
      ctx.setLineDash(dash.map((length) => length * uPlot.pxRatio));
      ctx.stroke(new Path2D(`M${box[0]} ${box[1]}L${box[2]} ${box[3]}`));
    };
    const upright = (at, ...look) => rule(...look, at, bbox.top, at, bbox.top + bbox.height);
    const across = (number) => plot.valToPos(number, "x", true);
    const [muted, level] = [this.colour("--muted"), plot.valToPos(ceiling, "y", true)];
    ctx.save();
    Object.assign(ctx, { lineWidth: uPlot.pxRatio, fillStyle: muted, textAlign: "center", textBaseline: "bottom" });
    ctx.font = `${12 * uPlot.pxRatio}px sans-serif`;
    if (ceiling) rule(this.colour("--danger"), [4, 4], bbox.left, level, bbox.left + bbox.width, level);
    breaks.forEach((why, index) => why && upright(across(plot.data[0][index]), this.colour("--waiting"), [2, 2]));
    marks.forEach((mark, index) => mark && ctx.fillText(MARK_SHAPES[mark], across(plot.data[0][index]), bbox.top - 2));
    const chosen = Number(this.getAttribute("chosen"));
    ctx.lineWidth *= 2;
    if (chosen >= plot.data[0][0] && chosen <= plot.data[0].at(-1)) upright(across(chosen), this.colour("--accent"), []);
    ctx.restore();
  }

  #explain(plot, tip, { x, kinds, estimated, reported, breaks, breakLabel }) {
    const { idx, left } = plot.cursor;
    tip.hidden = idx === null || idx === undefined;
    if (tip.hidden) return;
    const shown = [x, reported.values[idx] ? reported : estimated, ...kinds.toReversed()].filter(({ values }) => values[idx]);
    const cells = shown.flatMap(({ label, values, kind }) => [
      element("dt", label, kind ? { kind } : {}),
      element("dd", exact(plot, values[idx])),
    ]);
    if (breaks[idx]) cells.push(element("dt", breakLabel), element("dd", breaks[idx]));
    tip.replaceChildren(...cells);
    tip.style.left = `${left}px`;
    tip.classList.toggle("flipped", left > plot.over.clientWidth / 2);
  }
}

customElements.define("request-chart", RequestChart);
