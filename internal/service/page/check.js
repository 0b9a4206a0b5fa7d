// What `tempcache check` finds, for the whole world or for one map, table or record.

import { linkTo, offsetIn } from "./address.js";
import * as api from "./api.js";
import { el } from "./dom.js";
import { mapAddress, recordAddress } from "./links.js";
import { load } from "./load.js";
import { count, plural } from "./text.js";
import { answer, empty, faint, own, panel, row, skipPager, table, toolbar, tools } from "./widgets.js";
import { world } from "./world.js";

const [perScreen, perPanel] = [100, 6];

function place({ map, x, y, table: name, key, where }) {
  if (name) return el("a", { href: recordAddress(name, key) }, own(where));
  return el("a", { href: mapAddress(world.maps.get(map) ?? { key: map }, { at: `${x},${y}` }) }, own(where));
}

export function checkScreen(query) {
  const about = { map: query.get("map"), table: query.get("table"), key: query.get("key") };
  const [skip, subject] = [offsetIn(query, "skip"), about.table ?? (about.map && `map ${about.map}`)];
  const slot = load("findings", { ...about, from: skip, limit: perScreen }, api.check);
  const title = subject ? `Check of ${subject}` : "Check";
  const results = ({ total, findings, next, summary }) => [
    findings.length > 0
      ? table(["Where", "Mistake"], findings.map((finding, i) => row(skip + i, place(finding), el("span", { class: "prose" }, finding.message))))
      : empty(total > 0 ? "There are no more." : "No mistakes found."),
    skipPager({ skip, size: perScreen, shown: findings.length, more: next !== null, total }),
    el("p", { class: "pager faint" }, summary),
  ];
  return {
    title,
    nodes: [
      toolbar(title, slot.value && faint(plural(slot.value.total, "mistake")), Boolean(subject) && tools(el("a", { href: "#/check" }, "The whole world"))),
      el("section", { class: "panel", id: "findings" }, answer(slot, results, "Checking the world…")),
    ],
  };
}

// mistakesOf shows nothing if there are none, and does not hold up its screen.
export function mistakesOf(about) {
  const slot = load("mistakes", { ...about, limit: perPanel }, api.check);
  if (slot.value?.total === 0) return null;
  const results = ({ total, findings }) => [
    el("ul", { class: "items" }, findings.map((finding) => el("li", {}, place(finding), ": ", finding.message))),
    total > findings.length && el("a", { href: linkTo(["check"], about) }, `All ${count(total)}`),
  ];
  if (!slot.value && !slot.error) return el("p", { class: "faint" }, "Checking for mistakes…");
  return el("div", { class: "mistakes" }, panel(slot.error ? "The check failed" : "Mistakes", slot.value && faint(count(slot.value.total)), answer(slot, results)));
}

export function mistakesLink(name) {
  const total = load("mistakes", { table: name, limit: 1 }, api.check).value?.total;
  return total > 0 && el("a", { class: "badge bad", href: linkTo(["check"], { table: name }) }, plural(total, "mistake"));
}
