// The first view: memory, hit rate and the maps that are loaded.

import { drawChart } from "./chart.js";
import { bytes, count, el, empty, faint, fill, legend, panel, percent, plural, reference, table } from "./dom.js";
import { residency } from "./gallery.js";
import { world } from "./world.js";

const mostRows = 12;

export function overview() {
  const figures = el("div", { class: "figures" });
  const [memory, hits] = [el("div", { class: "chart" }), el("div", { class: "chart" })];
  const loaded = el("div", { id: "loaded" });
  return {
    nodes: [
      figures,
      el("div", { class: "pair" },
        panel("Memory", legend([["maps", "Maps"], ["records", "Records"], ["pages", "Pages"]]), memory),
        panel("Hit rate", faint("of maps and records"), hits)),
      panel("Loaded maps", faint("Looking here keeps nothing loaded"), loaded),
    ],
    tick() {
      fill(figures, headlines(world.stats));
      drawMemory(memory);
      drawHits(hits);
      fill(loaded, loadedMaps());
    },
  };
}

function headlines(stats) {
  const figure = (label, value, whole, share, note) =>
    el("section", { class: "panel figure" },
      el("h2", {}, label),
      el("p", {}, el("strong", {}, value), " ", faint(whole)),
      el("div", { class: "meter" }, el("div", { style: { width: share > 0 ? `max(3px, ${percent(Math.min(share, 1))})` : 0 } })),
      faint(note));
  const evictions = (usage) => `Evicted: ${count(usage.evicted_idle)} idle, ${count(usage.evicted_budget)} for room`;
  const hits = stats.map_hits + stats.record_hits;
  const reads = hits + stats.maps.loads + stats.records.loads;
  const records = world.tables.reduce((sum, { records }) => sum + records, 0);
  return [
    figure("Memory", bytes(stats.resident_bytes), `of ${bytes(stats.budget_bytes)}`,
      stats.resident_bytes / stats.budget_bytes, `${bytes(stats.pinned_bytes)} preloaded`),
    figure("Hit rate", reads ? percent(hits / reads) : "–", "since the start", hits / reads, `${count(hits)} of ${plural(reads, "read")}`),
    figure("Maps loaded", count(stats.maps.resident), `of ${count(world.maps.size)}`,
      stats.maps.resident / world.maps.size, evictions(stats.maps)),
    figure("Records loaded", count(stats.records.resident), `of ${count(records)}`,
      stats.records.resident / records, evictions(stats.records)),
  ];
}

const ages = () => world.history.map((sample) => world.history.at(-1).uptime_seconds - sample.uptime_seconds);

// A world that uses little of its budget would be a flat line, so the scale follows the use.
function drawMemory(box) {
  const stack = (kind, height) => ({ kind, values: world.history.map(height) });
  const series = [
    stack("pages", (s) => s.map_bytes + s.record_bytes + s.page_bytes),
    stack("records", (s) => s.map_bytes + s.record_bytes),
    stack("maps", (s) => s.map_bytes),
  ];
  const budget = world.stats.budget_bytes;
  const peak = Math.max(1024, ...series[0].values);
  const top = peak > budget / 8 ? Math.max(peak, budget) : 2 ** Math.ceil(Math.log2(1.25 * peak));
  drawChart(box, { title: "Memory over time", ages: ages(), series, top, format: bytes, limit: { value: budget, label: `Budget ${bytes(budget)}` } });
}

function drawHits(box) {
  const values = world.history.map((now, i) => {
    const before = world.history[Math.max(i - 1, 0)];
    const hits = now.hits - before.hits;
    const reads = hits + now.misses - before.misses;
    return reads ? hits / reads : null;
  });
  drawChart(box, { title: "Hit rate over time", ages: ages(), series: [{ kind: "hits", values }], top: 1, format: percent });
  if (values.every((value) => value === null)) box.append(el("p", { class: "over faint" }, "No reads lately"));
}

function loadedMaps() {
  const soonestFirst = [...world.loaded.values()].sort((a, b) => (a.evict_in_seconds ?? 1e12) - (b.evict_in_seconds ?? 1e12));
  if (soonestFirst.length === 0) return empty("No map is in memory. A client's first read of one loads it.");
  return [
    table(["Map", "Memory", "Eviction"], soonestFirst.slice(0, mostRows).map(({ id, bytes: size }) =>
      [reference("maps", id, world.maps.get(id)?.name), bytes(size), residency(id)])),
    soonestFirst.length > mostRows &&
      el("p", { class: "pager" }, el("a", { href: "#/maps?loaded" }, `All ${count(soonestFirst.length)} loaded maps`)),
  ];
}
