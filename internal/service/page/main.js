// The frame of the page: polling, the header, and which view the address shows.
//
// A view takes the address's parts and an AbortSignal, and returns its nodes
// and, if it has live parts, a tick to call after each poll.

import * as api from "./api.js";
import { el, empty, fill, titleOf } from "./dom.js";
import { checkView } from "./check.js";
import { galleryView } from "./gallery.js";
import { mapView } from "./map.js";
import { overview } from "./overview.js";
import { recordView, tableView } from "./records.js";
import { findTable, poll, world } from "./world.js";

const pollEvery = 2000;

const [nav, main, status, alert, reloadButton] = ["nav", "main", "#status", "#alert", "#reload"].map((s) => document.querySelector(s));
let shown = { leaving: new AbortController() };

function chooseView({ part, id }) {
  if (part === "") return overview;
  if (part === "check") return checkView;
  if (part === "maps") return id === undefined ? galleryView : mapView;
  if (findTable(part)) return id === undefined ? tableView : recordView;
  return () => ({ nodes: empty("The world has no such table.") });
}

async function show() {
  if (!world.stats) return;
  const [, part = "", id, query] = location.hash.match(/^#\/(\w*)(?:\/(\d+))?(?:\?(.*))?$/) ?? [];
  const place = { part, id: id && Number(id), query: new URLSearchParams(query) };

  const sections = ["maps", ...world.tables.map((table) => table.name), "check"].map((name) => [name, titleOf(name)]);
  fill(nav, [["", "Overview"], ...sections].map(([name, title]) =>
    el("a", { href: `#/${name}`, "aria-current": name === part && "page" }, title)));

  shown.leaving.abort();
  const mine = (shown = { leaving: new AbortController() });
  main.setAttribute("aria-busy", true);
  let view;
  try {
    view = await chooseView(place)(place, mine.leaving.signal);
  } catch (error) {
    view = { nodes: empty(error.message) };
  }
  if (shown !== mine) return;
  fill(main, view.nodes);
  main.removeAttribute("aria-busy");
  mine.tick = view.tick;
  mine.tick?.();
}

function warn(text) {
  alert.hidden = !text;
  if (alert.textContent !== text) alert.textContent = text; // Or a poll would undo a selection.
}

function showStatus({ generation, stale, last_reload: last }) {
  const at = last && new Date(last.time).toLocaleTimeString();
  status.className = "live";
  fill(status, `Generation ${generation}`, last?.changes && ` · ${at}, ${last.changes}`);
  if (last?.error) warn(`The reload at ${at} failed, so it changed nothing.\n${last.error}`);
  else warn(stale ? `The sources could not be read, so this may be out of date.\n${stale}` : "");
}

async function refresh() {
  try {
    const changed = await poll();
    showStatus(world.stats);
    if (changed) show();
    else shown.tick?.();
  } catch (error) {
    status.className = "";
    warn(`The service is not answering: ${error.message}`);
  }
}

reloadButton.addEventListener("click", async () => {
  reloadButton.disabled = true;
  await api.reload().then(refresh, (error) => warn(`The reload failed, so it changed nothing.\n${error.message}`));
  reloadButton.disabled = false;
});

addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
addEventListener("resize", () => shown.tick?.());

for (;;) {
  if (!document.hidden || !world.stats) await refresh();
  await new Promise((resolve) => setTimeout(resolve, pollEvery));
}
