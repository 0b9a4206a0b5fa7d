// One map: its picture, with exits and spawns that link onward.

import * as api from "./api.js";
import { findingsAbout } from "./check.js";
import { count, el, empty, faint, fill, legend, panel, percent, plural, reference, svg, table } from "./dom.js";
import { picture, residency } from "./gallery.js";
import { namesIn, world } from "./world.js";

// More than these would hide the map, or slow the browser.
const [mostLabels, mostLinks, mostRows] = [24, 2000, 200];

const key = [
  ["ground", "Ground"], ["wall", "Wall"], ["high-wall", "Wall, stops attacks"], ["cover", "Stops attacks"],
  ["edge", "One-way"], ["exit", "Exit"], ["spawn", "Spawn"], ["mailbox", "Mailbox"],
];

export async function mapView({ id, query }, signal) {
  const map = await api.map(id, signal);
  const npcs = await namesIn("npcs", map.spawns.map((spawn) => spawn.npc), signal);
  const [badge, pointer] = [el("span"), faint()];
  const file = (label, path) => el("a", { href: api.url(`maps/${id}${path}`, api.peek) }, label);

  const plan = el("div", { class: "plan", style: { maxWidth: `max(280px, ${(76 * map.width) / map.height}vh)` } },
    picture(map, Math.min(Math.round(0.9 * innerHeight * devicePixelRatio), 2048), signal), overlay(map, npcs, query.get("at")));
  plan.addEventListener("pointermove", ({ clientX, clientY }) => {
    const box = plan.getBoundingClientRect();
    fill(pointer, `${Math.ceil(((clientX - box.x) / box.width) * map.width)},${Math.ceil(((clientY - box.y) / box.height) * map.height)}`);
  });

  return {
    nodes: [
      el("div", { class: "toolbar" },
        el("h1", {}, el("bdi", {}, map.name || `Map ${id}`)), badge,
        faint(`#${id} · ${map.width}×${map.height} · version ${map.version} · weather ${map.weather} · music ${map.music}`),
        el("span", { class: "files" }, file("JSON", ""), file("Blob", "/blob"), file("PNG", "/image.png"))),
      el("div", { class: "split" },
        el("section", { class: "panel" }, plan, el("div", { class: "heading" }, legend(key), pointer)),
        el("div", { class: "stack" },
          findingsAbout((finding) => finding.map === id),
          tally("Exits", map.exits, (exit) => exit.map, (to) => reference("maps", to, world.maps.get(to)?.name), ["To", "Tiles"]),
          tally("Spawns", map.spawns, (spawn) => spawn.npc, (npc) => reference("npcs", npc, npcs.get(npc)), ["NPC", "Count"]),
          map.properties && panel("Properties", null, table(["Name", "Value"], Object.entries(map.properties))))),
    ],
    tick: () => fill(badge, residency(id)),
  };
}

function tally(title, items, keyOf, link, headings) {
  const groups = [...Map.groupBy(items, keyOf)];
  return panel(title, faint(count(items.length)),
    groups.length ? table(headings, groups.slice(0, mostRows).map(([id, group]) => [link(id), count(group.length)])) : empty("None"),
    groups.length > mostRows && empty(`and ${count(groups.length - mostRows)} more`));
}

// doorways joins neighbouring exits to the same map into rectangles. Exits come row by row.
function doorways(exits) {
  const rows = [];
  for (const exit of exits) {
    const last = rows.at(-1);
    if (last?.map === exit.map && last.y === exit.y && last.x + last.width === exit.x) last.width++;
    else rows.push({ ...exit, width: 1, height: 1 });
  }
  const above = new Map();
  return rows.filter((row) => {
    const shape = [row.map, row.x, row.width].join();
    const door = above.get(shape);
    if (door && door.y + door.height === row.y) door.height++;
    else above.set(shape, row);
    return above.get(shape) === row;
  });
}

function overlay(map, npcs, at) {
  const doors = doorways(map.exits).slice(0, mostLinks);
  const leadsTo = (door) => ({ href: `#/maps/${door.map}?at=${door.to_x},${door.to_y}` });
  const nameOf = (door) => world.maps.get(door.map)?.name || `Map ${door.map}`;
  const spot = (link, title, { x, y, width = 1, height = 1 }) =>
    svg("a", link, svg("title", {}, title), svg("rect", { x: x - 1, y: y - 1, width, height }));

  // A label sits on the side of its door that faces the middle, so it stays on the map.
  const label = (door) => {
    const [across, down] = [(door.x - 1 + door.width / 2) / map.width, (door.y - 1 + door.height / 2) / map.height];
    const vertical = down < 0.5 ? { top: percent((door.y - 1 + door.height) / map.height) } : { bottom: percent(1 - (door.y - 1) / map.height) };
    return el("a", { ...leadsTo(door), class: "door", style: { ...vertical, left: percent(across), translate: percent(-across) } },
      el("bdi", {}, nameOf(door)));
  };
  const [, x, y] = at?.match(/^(\d+),(\d+)$/) ?? [];
  return [
    svg("svg", { viewBox: `0 0 ${map.width} ${map.height}` },
      map.spawns.slice(0, mostLinks).map((spawn) => spot({ href: `#/npcs/${spawn.npc}` }, npcs.get(spawn.npc) || `NPC ${spawn.npc}`, spawn)),
      doors.map((door) => spot(leadsTo(door), `${nameOf(door)}, ${plural(door.width * door.height, "exit")}`, door)),
      x && svg("circle", { class: "here", cx: x - 0.5, cy: y - 0.5, r: Math.max(1, map.width / 60, map.height / 60) })),
    doors.length <= mostLabels && doors.map(label),
  ];
}
