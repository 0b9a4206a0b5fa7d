// The generations that are kept, how two differ, and the way back.

import { linkTo, offsetIn } from "./address.js";
import * as api from "./api.js";
import { el } from "./dom.js";
import { mapLink, recordLink } from "./links.js";
import { forget, load, redraw } from "./load.js";
import { clip, count, json, spellKey } from "./text.js";
import { answer, badge, button, empty, faint, own, row, skipPager, table, toolbar, tools } from "./widgets.js";
import { change, findMap, world } from "./world.js";

const [perScreen, mostParts, longestValue, longestRow, context] = [100, 8, 400, 64, 40];

const generations = () => load("generations", null, (_, signal) => api.history(signal));
const diffLink = (query, ...label) => el("a", { href: linkTo(["-", "diff"], query) }, label);

function generationRow({ generation, published, served, current, rolled_back: rolledBack, changed }, earlier) {
  const since = earlier && { from: earlier.generation, to: generation };
  return row(generation,
    [el("strong", {}, generation), " ", served && badge("kept", "Served"), current && !served && badge("", "Current on disk"), rolledBack && badge("warm", "Rolled back")],
    new Date(published).toLocaleString(),
    el("span", { class: "prose" }, since ? [
      changed.slice(0, mostParts).map((part, i) => [i > 0 && ", ", diffLink({ ...since, table: part }, own(part))]),
      changed.length > mostParts && ` and ${count(changed.length - mostParts)} more`,
    ] : faint("The oldest that is kept")),
    since && tools(diffLink(since, "All changes"), served && diffLink({ from: generation, to: earlier.generation }, "Roll back…")));
}

export function historyScreen() {
  return {
    title: "History",
    nodes: [
      toolbar("History", !world.stats.follow && tools(diffLink({}, "What a reload would change"))),
      el("section", { class: "panel", id: "generations" }, answer(generations(), (all) =>
        table(["Generation", "Published", "Changed", ""], all.map((one, i) => generationRow(one, all[i + 1]))))),
    ],
  };
}

function subject({ table: name, key, change: how, where }) {
  if (key === undefined) return own(name);
  const map = name === "maps" && findMap(key);
  if (map) return ["map ", mapLink(map, where && { at: where })];
  return [own(name), " ", world.tables.has(name) && how !== "added" ? recordLink(name, key) : own(spellKey(key))];
}

// sides spells two values. Of long ones it leaves out the start that they share, which would hide the difference.
function sides({ key, field, before, after }) {
  const spell = (value) => {
    if (value === undefined) return "";
    return key === undefined && !field ? `${count(value)} rows` : json(value);
  };
  const [was, is] = [spell(before), spell(after)];
  let same = 0;
  while (same < was.length && was[same] === is[same]) same++;
  const start = same > longestValue / 2 ? same - context : 0;
  return [["del", was], ["ins", is]].map(([tag, text]) => text && el(tag, {}, own((start ? "…" : "") + clip(text.slice(start), field ? longestValue : longestRow))));
}

const differenceRow = (d, i) =>
  row(i, subject(d), [badge(d.change, d.change), " ", own([d.field, d.where].filter(Boolean).join(" at "))], ...(d.too_large ? [faint("Too large to show"), ""] : sides(d)));

// offer returns the button that would make the change that is shown, if there is one.
function offer(from, to, isWhole) {
  const act = (id, label, what, request) => isWhole && button(label, !world.busy, () => change(what, request), { id, class: "danger" });
  if (to === "sources") {
    const again = button("Look again", true, () => {
      forget();
      redraw();
    });
    const isRefused = world.parts.some((part) => part.removal);
    return [again, from === "current" && act("apply", isRefused ? "Accept the removal and reload" : "Reload", "reload", () => api.reload(isRefused))];
  }
  const all = generations().value ?? [];
  const served = all.findIndex((one) => one.served && one.generation === world.stats.generation);
  const isStepBack = served >= 0 && String(all[served].generation) === from && String(all[served + 1]?.generation) === to;
  return isStepBack ? act("rollback", `Roll back to generation ${to}`, "rollback", api.rollback) : String(world.stats.generation) === to && badge("kept", `Generation ${to} is served`);
}

export function diffScreen(query) {
  const [from, part, skip] = [query.get("from") ?? "current", query.get("table"), offsetIn(query, "skip")];
  const to = query.get("to") ?? (from === "current" ? "sources" : "current");

  // A refusal means that the sources have changed, though the world has not.
  const refusals = to === "sources" ? world.parts.filter(({ error }) => error).map(({ reloaded }) => reloaded) : [];
  const slot = load("differences", { from, to, table: part, skip, limit: perScreen, refusals }, (asked, signal) => api.diff({ ...asked, refusals: null }, signal));
  const title = (from === "current" && to === "sources" ? "What a reload would change" : `From generation ${from} to ${to}`) + (part ? ` in ${part}` : "");
  const results = ({ differences, next }) => [
    differences.length > 0 ? table(["What", "Change", "Before", "After"], differences.map(differenceRow)) : empty(skip > 0 ? "There are no more." : "Nothing differs."),
    skipPager({ skip, size: perScreen, shown: differences.length, more: next !== null }),
  ];
  return {
    title,
    nodes: [
      toolbar(title, tools(offer(from, to, !part && !slot.loading && !slot.error))),
      el("section", { class: "panel", id: "differences" }, answer(slot, results, "Comparing…")),
    ],
  };
}
