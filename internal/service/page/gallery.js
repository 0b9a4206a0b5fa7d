// All the maps, a screenful at a time.

import * as api from "./api.js";
import { clock, count, el, empty, faint, fill, plural } from "./dom.js";
import { world } from "./world.js";

const perScreen = 30;

// residency says whether a map is in memory, and for how long.
export function residency(id) {
  const loaded = world.loaded.get(id);
  const badge = (kind, text) => el("span", { class: `badge ${kind}` }, text);
  if (!loaded) return badge("", "On disk");
  if (loaded.preloaded) return badge("kept", "Preloaded");
  return badge("warm", loaded.evict_in_seconds === null ? "Loaded" : `Evicted in ${clock(loaded.evict_in_seconds)}`);
}

// picture is a canvas because an img would keep showing a map that has been reloaded.
export function picture({ id, width, height }, pixels, signal) {
  const canvas = el("canvas", { width, height, role: "img", "aria-label": `Picture of map ${id}` });
  api.tiles(id, pixels, signal).then((image) => {
    Object.assign(canvas, { width: image.width, height: image.height, className: "drawn" });
    canvas.getContext("2d").drawImage(image, 0, 0);
    image.close();
  }, (error) => (canvas.title = error.message));
  return canvas;
}

export function galleryView({ query }, signal) {
  const search = el("input", { type: "search", placeholder: "Name or id", "aria-label": "Find a map", value: query.get("name"), oninput: () => go(0) });
  const loadedOnly = el("input", { type: "checkbox", checked: query.has("loaded"), onchange: () => go(0) });
  const [total, cards, pager] = [faint(), el("div", { class: "gallery" }), el("p", { class: "pager" })];
  let badges = [];
  let drawing = new AbortController();

  const tick = () => badges.forEach(([id, box]) => fill(box, residency(id)));

  function card(map) {
    const badge = el("span");
    badges.push([map.id, badge]);
    return el("a", { class: "panel card", href: `#/maps/${map.id}` },
      el("div", { class: "thumbnail" }, picture(map, 200, AbortSignal.any([signal, drawing.signal]))),
      el("strong", {}, el("bdi", {}, map.name || `Map ${map.id}`)),
      el("div", { class: "heading" }, faint(`#${map.id} · ${map.width}×${map.height}`), badge));
  }

  function go(skip) {
    const state = new URLSearchParams({ name: search.value, skip, ...(loadedOnly.checked && { loaded: "" }) });
    history.replaceState(null, "", `#/maps?${state}`); // Coming back finds the same maps.
    drawing.abort();
    [drawing, badges] = [new AbortController(), []];

    const text = search.value.trim().toLowerCase();
    const isExact = (map) => String(map.id) === text;
    const found = [...world.maps.values()]
      .filter((map) => (isExact(map) || map.name.toLowerCase().includes(text)) && (!loadedOnly.checked || world.loaded.has(map.id)))
      .sort((a, b) => isExact(b) - isExact(a));
    const end = Math.min(skip + perScreen, found.length);
    const turn = (label, to, possible) => el("button", { disabled: !possible, onclick: () => (go(to), scrollTo(0, 0)) }, label);
    fill(total, plural(found.length, "map"));
    fill(cards, found.length ? found.slice(skip, end).map(card) : empty("No map matches."));
    fill(pager, found.length > perScreen && [
      turn("Previous", Math.max(skip - perScreen, 0), skip > 0),
      faint(`${count(skip + 1)} to ${count(end)}`),
      turn("Next", end, end < found.length),
    ]);
    tick();
  }

  go(Number(query.get("skip")) || 0);
  return {
    nodes: [el("div", { class: "toolbar" }, el("h1", {}, "Maps"), total, el("label", {}, loadedOnly, "Loaded only"), search), cards, pager],
    tick,
  };
}
