// All the maps, a screenful at a time.

import { adjust, offsetIn } from "./address.js";
import * as api from "./api.js";
import { el } from "./dom.js";
import { mapAddress, mapKey, mapName } from "./links.js";
import { load } from "./load.js";
import { clock, parseSearch, plain, plural } from "./text.js";
import { badge, empty, faint, own, pageOf, searchBox, toolbar, tools } from "./widgets.js";
import { findMap, world } from "./world.js";

const [perScreen, thumbnailPixels] = [30, 200];

// residency says whether a map is in memory, and for how long.
export function residency(id) {
  const loaded = world.loaded.get(id);
  if (!loaded) return badge("", "On disk");
  if (loaded.preloaded) return badge("kept", "Preloaded");
  return badge("warm", loaded.evict_in_seconds === null ? "Loaded" : `Evicted in ${clock(loaded.evict_in_seconds)}`);
}

const painted = new WeakMap(); // the image on each canvas

// picture is a canvas because an img would keep showing a map that has been reloaded.
export function picture(map, pixels) {
  const { value: image, error } = load(`picture of ${map.id}`, null, (_, signal) => api.tiles(map.id, pixels, signal));
  const draw = (canvas) => {
    if (image && painted.get(canvas) !== image) canvas.getContext("2d").drawImage(image, 0, 0);
    painted.set(canvas, image);
  };
  const { width, height } = image ?? map;
  if (error) return el("p", { class: "over broken", title: error.message }, "The picture could not be loaded.");
  return el("canvas", { width, height, class: Boolean(image) && "drawn", role: "img", "aria-label": `Picture of ${mapName(map)}`, draw });
}

const card = (map) => el("a", { key: map.id, class: "panel card", href: mapAddress(map) },
  el("div", { class: "thumbnail" }, picture(map, thumbnailPixels)),
  el("strong", {}, own(mapName(map))),
  el("div", { class: "heading" }, faint(mapName(map) !== map.key && [own(mapKey(map)), " · "], `${map.width}×${map.height}`), residency(map.id)));

// byKey has the maps in the order that people expect, with the text that a search looks in.
const sorted = new WeakMap();
function byKey() {
  const { compare } = new Intl.Collator("en", { numeric: true });
  if (!sorted.has(world.maps)) {
    sorted.set(world.maps, [...world.maps.values()].sort((a, b) => compare(a.key, b.key)).map((map) => [map, plain(`${map.name}\n${map.key}`)]));
  }
  return sorted.get(world.maps);
}

export function galleryScreen(query) {
  const { id, words, meansID } = parseSearch(query.get("name") ?? "");
  const [exact, wanted, loadedOnly] = [findMap(id), plain(words), query.has("loaded")];
  const similar = id && !words ? [] : byKey().filter(([map, text]) => map !== exact && text.includes(wanted)).map(([map]) => map);
  const found = [exact ?? [], similar].flat().filter((map) => !loadedOnly || world.loaded.has(map.id));
  const [page, pager] = pageOf(found, offsetIn(query, "skip"), perScreen);
  const isAbsent = meansID && !exact;
  const onchange = ({ target }) => adjust({ loaded: target.checked ? "yes" : null, skip: null });
  return {
    title: "Maps",
    nodes: [
      toolbar("Maps", faint(plural(found.length, "map")), tools(
        el("label", {}, el("input", { type: "checkbox", checked: loadedOnly, onchange }), "Loaded only"),
        searchBox(query, "Find a map", "Search, or #id"))),
      isAbsent && el("p", { class: "note" }, "There is no map ", own(`#${id}`), "."),
      el("div", { class: "gallery" }, page.map(card), page.length === 0 && !isAbsent && empty(world.maps.size > 0 ? "No map matches." : "The world has no maps.")),
      pager,
    ],
  };
}
