// A map's picture, with exits, spawns and objects that link onward.

import { adjust } from "./address.js";
import { el, patch, svg } from "./dom.js";
import { picture } from "./gallery.js";
import { mapAddress, mapName, recordAddress } from "./links.js";
import { percent, plural } from "./text.js";
import { legend, own } from "./widgets.js";
import { world } from "./world.js";

// More than these would hide the map, or slow the browser.
const [mostLabels, mostLinks] = [24, 2000];

export const objectName = ({ id, name, class: kind }) => name || `${kind || "Object"} #${id}`;

// targetName names the map that exits with an id lead to, even if there is none.
export function targetName(outline, id) {
  const key = outline.targets[id];
  return mapName(world.maps.get(id) ?? { key });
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

const rectangle = ({ x, y, width = 1, height = 1 }, kind) => svg("rect", { x: x - 1, y: y - 1, width, height, class: kind });
const spot = (link, title, tiles, kind) => svg("a", { ...link, tabindex: -1 }, svg("title", {}, title), rectangle(tiles, kind));

// A label sits on the side of its door that faces the middle, so it stays on the map.
function label(map, door) {
  const [across, down] = [(door.x - 1 + door.width / 2) / map.width, (door.y - 1 + door.height / 2) / map.height];
  const vertical = down < 0.5 ? { top: percent((door.y - 1 + door.height) / map.height) } : { bottom: percent(1 - (door.y - 1) / map.height) };
  const style = { ...vertical, left: percent(across), translate: percent(-across) };
  return el("a", { href: door.href, title: door.title, class: door.fault ? "door dead" : "door", style }, door.fault && "✕ ", own(door.name));
}

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// labels names each destination once, at its widest door. Where two would overlap, a faulty or a wider door wins.
function labels(map, doors) {
  const ranked = doors.toSorted((a, b) => Boolean(b.fault) - Boolean(a.fault) || b.width * b.height - a.width * a.height);
  const chosen = [...Map.groupBy(ranked, (door) => `${door.map} ${Boolean(door.fault)}`).values()].slice(0, mostLabels);
  const draw = (box) => {
    patch(box, chosen.map(([door]) => label(map, door)));
    const taken = [];
    for (const element of box.children) {
      const place = element.getBoundingClientRect();
      const isFree = !taken.some((other) => overlap(place, other));
      element.style.visibility = isFree ? "" : "hidden";
      if (isFree) taken.push(place);
    }
  };
  return el("div", { draw });
}

function doorsOf(outline, faults) {
  return doorways(outline.exits).slice(0, mostLinks).map((door) => {
    const [map, name] = [world.maps.get(door.map), targetName(outline, door.map)];
    const isInside = ({ x, y }) => x >= door.x && x < door.x + door.width && y >= door.y && y < door.y + door.height;
    const fault = faults.find(isInside)?.message ?? (!map && "this service has no such map");
    const href = map && mapAddress(map, { at: `${door.to_x},${door.to_y}` });
    return { ...door, name, fault, href, title: `${name}: ${fault || plural(door.width * door.height, "exit")}` };
  });
}

function showPointer({ currentTarget: box, clientX, clientY }, map) {
  const { x, y, width, height } = box.getBoundingClientRect();
  box.parentNode.querySelector("output").value = `${Math.ceil(((clientX - x) / width) * map.width)},${Math.ceil(((clientY - y) / height) * map.height)}`;
}

function marks({ exits, spawns, mailboxes, classes, layers }) {
  return [
    ["ground", "Ground"], ["wall", "Wall"],
    ...(layers.length === 0 && classes.length === 0 ? [["high-wall", "Wall, stops attacks"], ["cover", "Stops attacks"], ["edge", "One-way"]] : []),
    exits.length > 0 && ["exit", "Exit"], spawns.length > 0 && ["spawn", "Spawn"], mailboxes > 0 && ["mailbox", "Mailbox"],
    ...classes.map(({ label: name, objects, color }) => ["", `${name} (${objects})`, color]),
  ].filter(Boolean);
}

// plan takes the findings about the map's exits, and the object that is chosen.
export function plan(outline, { faults, chosen, at }) {
  const { width, height } = outline;
  const doors = doorsOf(outline, faults);
  const largestFirst = outline.objects.slice(0, mostLinks).filter((o) => o.width > 0).sort((a, b) => b.width * b.height - a.width * a.height);
  const [, x, y] = at?.match(/^(\d+),(\d+)/) ?? [];
  const spawnLink = ({ npc }) => ({ href: world.tables.has("npcs") && recordAddress("npcs", npc) });
  return el("section", { class: "panel" },
    el("div", {
      class: "plan", style: { maxWidth: `max(280px, ${(72 * width) / height}vh)`, aspectRatio: `${width} / ${height}` },
      onpointermove: (event) => showPointer(event, outline),
    },
    picture(outline, Math.max(1, Math.min(Math.round(0.9 * innerHeight * devicePixelRatio), 2048))),
    svg("svg", { viewBox: `0 0 ${width} ${height}` },
      largestFirst.map((placed) => spot({ onclick: () => adjust({ object: placed.object.id }) }, objectName(placed.object), placed)),
      outline.spawns.slice(0, mostLinks).map((spawn) => spot(spawnLink(spawn), `NPC ${spawn.npc}`, spawn)),
      doors.map((door) => spot({ href: door.href }, door.title, door, door.fault && "dead")),
      chosen && rectangle(chosen, "here"),
      x && svg("circle", { class: "here", cx: x - 0.5, cy: y - 0.5, r: Math.max(1, width / 60, height / 60) })),
    labels(outline, doors)),
    el("div", { class: "heading" }, legend(marks(outline)), el("output", { class: "faint", "aria-live": "off", draw: () => {} })));
}
