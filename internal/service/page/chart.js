// A chart of the last few minutes.

import { el, patch, svg } from "./dom.js";
import { clock } from "./text.js";

const height = 190;
const margin = { left: 62, right: 10, top: 18, bottom: 22 };

// chart draws areas as wide as it has room for. ages are the samples' seconds before now.
// Each series has a kind and values from 0 to top, with null for a gap. limit is an
// optional line, and note optional words in the middle.
export const chart = (options) => el("div", { class: "chart", draw: (box) => patch(box, drawing(box.clientWidth, options)) });

function drawing(width, { title, ages, series, top, format, limit, note }) {
  const span = [60, 120, 240, 600].find((seconds) => seconds >= (ages[0] ?? 0)) ?? 600;
  const x = (age) => margin.left + (width - margin.left - margin.right) * (1 - Math.min(age / span, 1));
  const y = (value) => margin.top + (height - margin.top - margin.bottom) * (1 - value / top);
  const rule = (kind, value) => svg("line", { class: kind, x1: x(span), x2: x(0), y1: y(value), y2: y(value) });
  const label = (text, atX, atY, anchor, kind) => svg("text", { x: atX, y: atY, "text-anchor": anchor, class: kind }, text);

  const grid = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    rule("grid", share * top),
    label(format(share * top), margin.left - 8, y(share * top) + 4, "end"),
  ]);
  const times = [[span, "start"], [span / 2, "middle"], [0, "end"]].map(([age, anchor]) =>
    label(age ? `${clock(age)} ago` : "now", x(age), height - 4, anchor));
  const areas = series.map(({ kind, values }) => runs(values).map((run) => {
    const line = run.map((i) => `${x(ages[i])},${y(values[i])}`).join("L");
    return svg("g", { class: kind },
      svg("path", { class: "area", d: `M${x(ages[run[0]])},${y(0)}L${line}V${y(0)}Z` }),
      svg("path", { class: "line", d: `M${line}h0` }));
  }));
  const ceiling = limit && (limit.value <= top
    ? [rule("limit", limit.value), label(limit.label, x(0), y(limit.value) - 6, "end", "limit")]
    : label(`${limit.label} ↑`, x(0), margin.top - 6, "end", "limit"));

  return [svg("svg", { width, height, role: "img", "aria-label": title }, grid, times, areas, ceiling), note && el("p", { class: "over faint" }, note)];
}

// runs returns the positions of each stretch of values without a gap.
function runs(values) {
  const all = [];
  values.forEach((value, i) => {
    if (value === null) return;
    if (values[i - 1] == null) all.push([]);
    all.at(-1).push(i);
  });
  return all;
}
