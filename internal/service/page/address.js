// The address after the #, which holds all that a screen shows, and where the user was on each.

import { redraw } from "./load.js";

export const linkTo = (segments, query = {}) => {
  const search = String(new URLSearchParams(query));
  return `#/${segments.map((segment) => encodeURIComponent(segment)).join("/")}${search && `?${search}`}`;
};

// here returns null for the segments of an address that is malformed.
export function here() {
  const [, path, search] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const query = new URLSearchParams(search);
  try {
    return { path, query, segments: /^(\/|$)/.test(path) ? path.slice(1).split("/").map(decodeURIComponent) : null };
  } catch {
    return { path, query, segments: null };
  }
}

// adjust changes parameters of the address without making an entry in the browser's history.
// An array is repeated, and what is empty is left out. state is kept with the entry.
export function adjust(changes, state = {}) {
  const { path, query } = here();
  for (const [name, value] of Object.entries(changes)) {
    query.delete(name);
    for (const one of [value ?? []].flat()) if (one !== "") query.append(name, one);
  }
  history.replaceState({ ...history.state, ...state }, "", `#${path}${query.size > 0 ? `?${query}` : ""}`);
  redraw();
}

// offsetIn returns a parameter that counts from 0.
export const offsetIn = (query, name) => Math.max(0, Math.min(Number.parseInt(query.get(name)) || 0, 2 ** 30));

// The browser would restore a position before the screen has loaded.
history.scrollRestoration = "manual";

let entry; // names the history's entry that is shown
let wanted = null; // the place to go back to, until the screen has loaded or the user has moved

function notePlace() {
  const link = document.activeElement?.closest("main a")?.getAttribute("href");
  try {
    if (entry && !wanted) sessionStorage.setItem(entry, JSON.stringify({ top: scrollY, link }));
  } catch {
    // Storage is full or forbidden, so Back starts at the top.
  }
}

// arrive is called for each new address, while the screen before is still shown.
export function arrive() {
  notePlace();
  entry = history.state?.entry ?? `place ${Math.random()}`;
  history.replaceState({ ...history.state, entry }, "");
  wanted = { top: 0 };
  try {
    wanted = JSON.parse(sessionStorage.getItem(entry)) ?? wanted;
  } catch {
    // The same.
  }
}

// restorePlace is called after each drawing.
export function restorePlace(loaded) {
  if (!wanted) return;
  scrollTo(0, wanted.top);
  if (wanted.link) document.querySelector(`main a[href="${CSS.escape(wanted.link)}"]`)?.focus({ preventScroll: true });
  if (loaded || wanted.top === 0 && !wanted.link) wanted = null;
}

addEventListener("pagehide", notePlace);
for (const move of ["wheel", "touchstart", "keydown", "pointerdown"]) addEventListener(move, () => (wanted = null), { passive: true });
