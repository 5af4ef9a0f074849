// <line-chart> draws {x: label, series: [{label, colour: "--variable", values}], limit: {label, value}}.

import { Chart, exact, isNear } from "./chart.js";

class LineChart extends Chart {
  describe({ x, series, limit }) {
    const steps = series[0].values.map((_, index) => index + 1);
    const lines = [...series];
    if (series.some(({ values }) => isNear(limit.value, values))) {
      lines.push({ ...limit, colour: "--danger", dash: [4, 4], values: steps.map(() => limit.value) });
    }
    const drawn = lines.map(({ label, colour, dash }) => {
      const look = { stroke: this.colour(colour), width: dash ? 1 : 1.75, dash };
      return { label, value: exact, points: { show: false }, ...look };
    });
    return {
      columns: [steps, ...lines.map(({ values }) => values)],
      options: { series: [{ label: x, value: exact }, ...drawn] },
    };
  }
}

customElements.define("line-chart", LineChart);
