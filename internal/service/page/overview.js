// The first screen: memory, hit rate and the maps that are loaded.

import { chart } from "./chart.js";
import { el } from "./dom.js";
import { residency } from "./gallery.js";
import { mapLink } from "./links.js";
import { bytes, count, percent, plural } from "./text.js";
import { empty, faint, legend, panel, row, table } from "./widgets.js";
import { world } from "./world.js";

const mostRows = 12;

export const overviewScreen = () => ({
  title: "Overview",
  nodes: [
    el("h1", { class: "unseen" }, "Overview"),
    el("div", { class: "figures" }, headlines(world.stats)),
    el("div", { class: "pair" },
      panel("Memory", legend([["maps", "Maps"], ["records", "Records"], ["pages", "Pages"]]), memoryChart()),
      panel("Hit rate", faint("of maps and records"), hitsChart())),
    world.maps.size > 0 && panel("Loaded maps", faint("Looking here keeps nothing loaded"), el("div", { id: "loaded" }, loadedMaps())),
  ],
});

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
  const records = [...world.tables.values()].reduce((sum, one) => sum + one.records, 0);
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

const ages = () => world.samples.map((sample) => world.samples.at(-1).uptime_seconds - sample.uptime_seconds);

// A world that uses little of its budget would be a flat line, so the scale follows the use.
function memoryChart() {
  const stack = (kind, height) => ({ kind, values: world.samples.map(height) });
  const series = [
    stack("pages", (s) => s.map_bytes + s.record_bytes + s.page_bytes),
    stack("records", (s) => s.map_bytes + s.record_bytes),
    stack("maps", (s) => s.map_bytes),
  ];
  const budget = world.stats.budget_bytes;
  const peak = Math.max(1024, ...series[0].values);
  const top = peak > budget / 8 ? Math.max(peak, budget) : 2 ** Math.ceil(Math.log2(1.25 * peak));
  return chart({ title: "Memory over time", ages: ages(), series, top, format: bytes, limit: { value: budget, label: `Budget ${bytes(budget)}` } });
}

function hitsChart() {
  const values = world.samples.map((now, i) => {
    const before = world.samples[Math.max(i - 1, 0)];
    const hits = now.hits - before.hits;
    const reads = hits + now.misses - before.misses;
    return reads ? hits / reads : null;
  });
  const note = values.every((value) => value === null) && "No reads lately";
  return chart({ title: "Hit rate over time", ages: ages(), series: [{ kind: "hits", values }], top: 1, format: percent, note });
}

function loadedMaps() {
  const soonestFirst = [...world.loaded.values()].sort((a, b) => (a.evict_in_seconds ?? 1e12) - (b.evict_in_seconds ?? 1e12));
  if (soonestFirst.length === 0) return empty("No map is in memory. A client's first read of one loads it.");
  return [
    table(["Map", "Memory", "Eviction"], soonestFirst.slice(0, mostRows).map(({ id, bytes: size }) =>
      row(id, world.maps.has(id) ? mapLink(world.maps.get(id)) : `#${id}`, bytes(size), residency(id)))),
    soonestFirst.length > mostRows &&
      el("p", { class: "pager" }, el("a", { href: "#/maps?loaded" }, `All ${count(soonestFirst.length)} loaded maps`)),
  ];
}
