// What `tempcache check` finds, for the whole world or for one map or NPC.

import { count, el, empty, faint, fill, panel, plural, table } from "./dom.js";
import { findings } from "./world.js";

const placeOf = ({ map, x, y, npc }) => (map === undefined ? `#/npcs/${npc}` : `#/maps/${map}?at=${x},${y}`);

const list = (all) =>
  table(["Where", "Mistake"], all.map((finding) => [el("a", { href: placeOf(finding) }, finding.where), el("span", { class: "prose" }, finding.message)]));

export function checkView() {
  const [total, results] = [faint(), el("section", { class: "panel", id: "findings" }, empty("Checking the world…"))];
  findings().then((report) => {
    fill(total, plural(report.total, "mistake"));
    fill(results,
      report.total ? list(report.findings) : empty("No mistakes found in exits, spawns, drops or shops."),
      report.total > report.findings.length &&
        empty(`These are the first ${count(report.findings.length)}. “tempcache check” lists them all.`));
  }, (error) => fill(results, empty(error.message)));
  return { nodes: [el("div", { class: "toolbar" }, el("h1", {}, "Check"), total), results] };
}

// findingsAbout stays hidden unless something is found, and does not hold up its view.
export function findingsAbout(matches) {
  const box = el("div", { class: "mistakes", hidden: true });
  findings().then((report) => {
    const found = report.findings.filter(matches);
    fill(box, panel("Mistakes", null, list(found))).hidden = found.length === 0;
  }, () => {}); // The check view says why.
  return box;
}
