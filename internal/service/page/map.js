// One map: its picture, and lists of what is on it and what leads to it.

import { adjust, offsetIn } from "./address.js";
import * as api from "./api.js";
import { mistakesOf } from "./check.js";
import { el } from "./dom.js";
import { residency } from "./gallery.js";
import { linker, mapKey, mapLink, mapName, referencesFrom } from "./links.js";
import { load } from "./load.js";
import { objectName, plan, targetName } from "./plan.js";
import { referrers } from "./referrers.js";
import { clip, count, fold, json, plain } from "./text.js";
import { isNested } from "./values.js";
import { answer, button, empty, faint, message, own, pageOf, panel, row, searchBox, table, toolbar, tools } from "./widgets.js";
import { findMap, world } from "./world.js";

const [mostRows, objectsPerScreen] = [200, 50];

const exitsTo = { table: "maps", path: ["exit", "map"], title: "Exits of other maps" };

const referenceOn = (kind, property) => referencesFrom("maps").find(({ fields }) => fields[0] === fold(kind) && fields[1] === fold(property));

function tally(title, items, keyOf, link, headings) {
  const groups = [...Map.groupBy(items, keyOf)];
  return items.length > 0 && panel(title, faint(count(items.length)),
    table(headings, groups.slice(0, mostRows).map(([id, group]) => row(id, link(id), count(group.length)))),
    groups.length > mostRows && empty(`and ${count(groups.length - mostRows)} more`));
}

function exits(outline) {
  const link = (id) => (world.maps.has(id) ? mapLink(world.maps.get(id)) : el("span", { class: "broken" }, "✕ ", own(targetName(outline, id)), ", missing here"));
  return tally("Exits", outline.exits, (exit) => exit.map, link, ["To", "Tiles"]);
}

function spawns(outline) {
  const reference = referenceOn("spawn", "npc");
  const linkFor = linker("spawns", reference ? outline.spawns.map(({ npc }) => [reference, npc]) : []);
  return tally("Spawns", outline.spawns, (spawn) => spawn.npc, (npc) => (reference && linkFor(reference, npc)) ?? `#${npc}`, ["NPC", "Count"]);
}

// propertiesOf returns a function that shows the properties of one of some objects.
function propertiesOf(slot, objects) {
  const pairs = ({ class: kind, properties }) => Object.entries(properties).map(([name, value]) => [referenceOn(kind, name), value, name]);
  const linkFor = linker(slot, objects.flatMap(pairs).filter(([reference]) => reference));
  return (object) => el("dl", { class: "members" }, pairs(object).map(([reference, value, name]) => [
    el("dt", {}, own(name)),
    el("dd", {}, (reference && linkFor(reference, value)) ?? own(clip(isNested(value) ? json(value) : String(value), 500))),
  ]));
}

const tilesOf = ({ x, y, width, height }) => (width === 0 ? "outside the map" : `${x},${y}${width * height > 1 ? ` · ${width}×${height}` : ""}`);

const chosenPanel = (placed) => el("div", { id: "chosen" },
  panel(own(objectName(placed.object)), button("Close", true, () => adjust({ object: null })),
    faint(own([placed.object.class, placed.object.shape, tilesOf(placed), `layer ${placed.object.layer}`].filter(Boolean).join(" · "))),
    propertiesOf("chosen", [placed.object])(placed.object)));

function objectsPanel(outline, query) {
  const wanted = plain(query.get("name") ?? "").trim();
  const matches = ({ object }) => wanted === "" || wanted === `#${object.id}` || plain([object.name, object.class, json(object.properties)].join("\n")).includes(wanted);
  const [page, pager] = pageOf(outline.objects.filter(matches), offsetIn(query, "skip"), objectsPerScreen);
  const properties = propertiesOf("objects", page.map(({ object }) => object));
  const choose = ({ id }) => {
    adjust({ object: id });
    scrollTo(0, 0);
  };
  return el("div", { id: "objects", class: "paged" }, panel(["Objects ", faint(count(outline.objects.length))], searchBox(query, "Find an object", "Name, class or property"),
    page.length === 0 ? empty("No object matches.") : table(["Object", "Class", "Tiles", "Properties"], page.map((placed, i) => row(`${i} ${placed.object.id}`,
      button(own(objectName(placed.object)), true, () => choose(placed.object), { class: "link", title: "Show it on the map" }),
      own(placed.object.class), tilesOf(placed), properties(placed.object)))),
    pager));
}

function details(outline, query) {
  const findings = load("faults", { map: outline.id }, api.check).value?.findings ?? [];
  const chosen = outline.objects.find(({ object }) => String(object.id) === query.get("object"));
  return el("div", { class: "split" },
    plan(outline, { faults: findings.filter(({ kind }) => kind.startsWith("exit_")), chosen, at: query.get("at") }),
    el("div", { class: "stack" },
      chosen && chosenPanel(chosen),
      mistakesOf({ map: outline.key }),
      exits(outline),
      spawns(outline),
      referrers("maps", [...new Set([outline.key, String(outline.id)])], [[exitsTo, outline.id]]),
      outline.properties && panel("Properties", null, propertiesOf("map", [])({ class: "", properties: outline.properties })),
      outline.layers.length > 0 && panel("Layers", null, own(outline.layers.join(", ")))),
    outline.objects.length > 0 && objectsPanel(outline, query));
}

export function mapScreen(name, query) {
  const map = findMap(name);
  if (!map) return message("No such map", "There is no map ", own(clip(name, 80)), ". ", el("a", { href: "#/maps" }, "See the maps"));
  const slot = load("outline", map.id, api.outline);
  const file = (label, path) => el("a", { href: api.url(`maps/${map.id}${path}`, api.peek) }, label);
  const numbers = Object.entries({ version: map.version, weather: slot.value?.weather, music: slot.value?.music }).filter(([, n]) => n);
  const facts = [
    mapName(map) !== map.key && mapKey(map), map.key !== String(map.id) && `#${map.id}`, `${map.width}×${map.height}`, ...numbers.map((fact) => fact.join(" ")),
  ];
  return {
    title: `${mapName(map)} · Maps`,
    nodes: [
      toolbar(mapName(map), residency(map.id), faint(own(facts.filter(Boolean).join(" · "))), tools(file("JSON", ""), file("Blob", "/blob"), file("PNG", "/image.png"))),
      answer(slot, (outline) => details(outline, query)),
    ],
  };
}
