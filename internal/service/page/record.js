// One record in full, with what it refers to and what refers to it.

import { linkTo } from "./address.js";
import * as api from "./api.js";
import { mistakesOf } from "./check.js";
import { el } from "./dom.js";
import { fits, labelOf, linker, pairsIn, referencesFrom, typeOf, whereAddress } from "./links.js";
import { load } from "./load.js";
import { referrers } from "./referrers.js";
import { spellColumns } from "./tables.js";
import { clip, json, plural } from "./text.js";
import { isNested, viewer } from "./values.js";
import { answer, faint, message, own, panel, toolbar, tools } from "./widgets.js";

const longField = 24;

const fetchRecord = async ({ name, values }, signal) => (await api.batch(name, [values], signal)).records[0] ?? null;

// groupsOf links to the rows that share the leading columns of the key, or an index's, with a record.
function groupsOf(info, record) {
  const leads = info.key.slice(1).map((_, i) => info.key.slice(0, i + 1));
  const groups = [...leads, ...info.indexes].filter((columns) => columns.every((name) => record[name] !== null && typeOf(info, name) !== "bytes"));
  return groups.length > 0 && panel("Rows with the same", null, el("ul", { class: "items" }, groups.map((columns) => el("li", {},
    el("a", { href: whereAddress(info.name, ...columns.map((name) => `${name}=${record[name]}`)) }, own(spellColumns(columns))), " ",
    faint(own(clip(columns.map((name) => record[name]).join(", "), 60)))))));
}

function details(info, values, record) {
  const references = referencesFrom(info.name);
  const { full } = viewer(references, linker("record", pairsIn(references, record)));
  const hasPanel = ({ name }) => isNested(record[name]) && Object.keys(record[name]).length > 0;
  const field = ({ name }) => el("div", { class: String(record[name]).length > longField && "long" },
    el("dt", {}, own(name)), el("dd", { class: !record[name] && "faint" }, full(record[name], [name])));
  const beside = [groupsOf(info, record), info.key.length > 0 && referrers(info.name, [values[0]])];
  return [
    references.length > 0 && mistakesOf({ table: info.name, key: json(values) }),
    el("div", { class: beside.some(Boolean) && "split" },
      el("div", { class: "stack" },
        el("dl", { class: "panel fields" }, info.columns.filter((column) => !hasPanel(column)).map(field)),
        info.columns.filter(hasPanel).map(({ name }) =>
          panel(own(name), Array.isArray(record[name]) && faint(plural(record[name].length, "item")), full(record[name], [name])))),
      el("div", { class: "stack" }, beside)),
  ];
}

export function recordScreen(info, values) {
  const key = values.map((value, i) => (typeOf(info, info.key[i]) === "text" ? value : `#${value}`)).join(" / ");
  const home = el("a", { href: linkTo([info.name]) }, own(info.name));
  if (values.length !== Math.max(info.key.length, 1) || !values.every((value, i) => fits(info, info.key[i], value))) {
    return message("No such record", own(clip(key, 80)), " cannot be a key of ", home, `, whose key is ${spellColumns(info.key)}.`);
  }
  const slot = load("record", { name: info.name, values }, fetchRecord);
  if (slot.value === null) return message("No such record", home, " has no record ", own(clip(key, 80)), ".");
  const label = clip((slot.value && labelOf(info, slot.value)) || key, 200);
  return {
    title: `${label} · ${info.name}`,
    nodes: [
      toolbar(label, faint(home, label !== key && [" ", own(key)]), tools(el("a", { href: api.recordURL(info.name, values) }, "JSON"))),
      answer(slot, (record) => details(info, values, record)),
    ],
  };
}
