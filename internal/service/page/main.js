// Which screen an address shows, and when the page polls and draws.
//
// A screen is a function from the address to {title, nodes}. It is called again
// after every poll and every answer, and keeps no state of its own.

import { arrive, here, restorePlace } from "./address.js";
import { checkScreen } from "./check.js";
import { el, patch } from "./dom.js";
import { header, troubles, warnings } from "./frame.js";
import { galleryScreen } from "./gallery.js";
import { diffScreen, historyScreen } from "./history.js";
import { listingScreen } from "./listing.js";
import { drawWith, forget, isLoading, redraw, tracking } from "./load.js";
import { mapScreen } from "./map.js";
import { overviewScreen } from "./overview.js";
import { recordScreen } from "./record.js";
import { tablesScreen } from "./tables.js";
import { clip } from "./text.js";
import { empty, message } from "./widgets.js";
import { poll, world } from "./world.js";

const pollEvery = 2000;

// No table can have these names.
const screens = new Map([
  ["", overviewScreen], ["maps", galleryScreen], ["tables", tablesScreen], ["check", checkScreen],
  ["-/history", historyScreen], ["-/diff", diffScreen],
]);

function screenAt({ path, segments, query }) {
  if (!world.stats) return { title: "Connecting", nodes: empty("Waiting for the service…") };
  const [part, ...rest] = segments ?? [];
  const [fixed, table] = [screens.get(segments?.join("/")), world.tables.get(part?.toLowerCase())];
  if (fixed) return fixed(query);
  if (part === "maps") return mapScreen(rest.join("/"), query);
  if (table?.error) return message(table.name, table.error);
  if (table) return rest.length > 0 ? recordScreen(table, rest) : listingScreen(table, query);
  return message("No such page", `The address #${clip(path, 80)} names no table or screen. `, el("a", { href: "#/tables" }, "See the tables"));
}

const [bar, alert, main] = ["header", "#alert", "main"].map((selector) => document.querySelector(selector));

drawWith(() => {
  const [place, all] = [here(), troubles()];
  const { title, nodes } = tracking(() => screenAt(place));
  document.title = `${all.some(({ mild }) => !mild) ? "⚠ " : ""}${clip(title, 80)} · tempcache`;
  patch(bar, header(place.segments?.[0], all));
  patch(alert, warnings(all));
  patch(main, el("div", { key: place.path, class: "screen", "aria-busy": isLoading() }, nodes));
  restorePlace(Boolean(world.stats) && !isLoading());
});

addEventListener("hashchange", () => {
  arrive();
  forget();
  redraw();
});
addEventListener("resize", redraw);
addEventListener("online", poll);
document.addEventListener("visibilitychange", () => {
  world.heard = 0; // Anything may happen while the page does not poll.
  redraw();
  if (!document.hidden) poll();
});

arrive();
redraw();
for (;;) {
  if (!document.hidden || !world.stats) await poll();
  await new Promise((resolve) => setTimeout(resolve, pollEvery));
}
