// One table: its rows a screenful at a time, searched or narrowed to a group.

import { adjust } from "./address.js";
import * as api from "./api.js";
import { mistakesLink } from "./check.js";
import { el } from "./dom.js";
import { fits, labelColumn, labelOf, linker, pairsIn, recordLink, referencesFrom, typeOf } from "./links.js";
import { load } from "./load.js";
import { spellColumns } from "./tables.js";
import { json, parseSearch, plural } from "./text.js";
import { viewer } from "./values.js";
import { answer, button, empty, faint, own, pager, row, searchBox, table, toolbar, tools } from "./widgets.js";
import { world } from "./world.js";

const [perScreen, previewColumns] = [50, 8];

// The service pages forwards only, so the entry in the browser's history keeps where the earlier pages began.
const trail = () => history.state?.trail ?? [];
const restart = (changes) => adjust({ ...changes, from: null }, { trail: [] });

const rowsOf = ({ ids, records }) => ids.map((key, i) => [json(key), { key, record: records[i] }]);

// withID returns the rows whose key is, or starts with, what was typed: its values with slashes between.
async function withID(info, id, where, signal) {
  const values = info.key.length > 1 ? id.split("/").map((value) => value.trim().replace(/^#/, "")) : [id];
  if (values.length > Math.max(info.key.length, 1) || !values.every((value, i) => fits(info, info.key[i], value))) return [];
  if (info.key.length === 0) {
    const found = where.length === 0 ? rowsOf(await api.listing(info.name, { from: id, limit: 1 }, signal)) : [];
    return found.filter(([, { key }]) => String(key) === id);
  }
  const conditions = values.map((value, i) => `${info.key[i]}=${value}`);
  const others = where.filter((condition) => !conditions.includes(condition));
  if (others.some((condition) => info.key.slice(0, values.length).includes(condition.split("=")[0]))) return [];
  return rowsOf(await api.listing(info.name, { where: [...others, ...conditions], limit: perScreen }, signal));
}

// A search of a large table takes many requests, so find shows what it has after each.
async function find({ name, typed, column, where, from }, signal, show) {
  const { id, words, meansID } = parseSearch(typed);
  const exact = id && from === null ? await withID(world.tables.get(name), id, where, signal) : [];
  const [rows, absent] = [new Map(exact), meansID && from === null && exact.length === 0 ? id : null];
  let next = from;
  for (let more = !id || Boolean(words && column), found = 0; more; more = next !== null && found < perScreen) {
    const page = await api.listing(name, { where, contains: words ? `${column}=${words}` : null, from: next, limit: perScreen - found }, signal);
    for (const [text, one] of rowsOf(page)) rows.set(text, one);
    [next, found] = [page.next, found + page.ids.length];
    show({ rows: [...rows.values()], absent, next: null, searching: true });
  }
  return { rows: [...rows.values()], absent, next };
}

function results(info, { rows, absent, searching }, searched) {
  const label = labelColumn(info);
  const references = referencesFrom(info.name);
  const inLink = (name) => name === label || info.key.includes(name) && !references.some(({ path }) => path[0] === name);
  const columns = info.columns.map(({ name }) => name).filter((name) => !inLink(name)).filter((name, i) => i < previewColumns || searched.includes(name));
  const scalars = references.filter(({ fields }) => fields.length === 1);
  const { short } = viewer(references, linker("rows", rows.flatMap(({ record }) => columns.flatMap((name) => pairsIn(scalars, record[name], [name])))));
  return [
    absent !== null && el("p", { class: "note" }, "There is no record ", own(`#${absent}`), searched.length > 1 ? " among these." : "."),
    rows.length > 0 && table([label ?? spellColumns(info.key), ...columns].map(own), rows.map(({ key, record }) =>
      row(json(key), recordLink(info.name, key, labelOf(info, record)), ...columns.map((name) => short(record[name], [name]))))),
    searching ? empty("Searching…") : rows.length === 0 && absent === null && empty(info.records > 0 ? "Nothing matches." : "The table is empty."),
  ];
}

// groups is the form that narrows the rows to those that share a value, and the conditions so far.
function groups(info, where) {
  const quick = new Set([info.key, ...info.indexes].map((columns) => columns[0]));
  const paths = info.columns.flatMap(({ name, fields }) => fields?.map((field) => `${name}.${field.name}`) ?? name);
  const options = (label, names) => names.length > 0 && el("optgroup", { label }, names.map((name) => el("option", { key: name, value: name }, name)));
  const onsubmit = (event) => {
    event.preventDefault();
    const { column, wanted } = event.target.elements;
    restart({ where: [...where.filter((other) => !other.startsWith(`${column.value}=`)), `${column.value}=${wanted.value}`] });
    wanted.value = "";
  };
  return el("form", { class: "groups", onsubmit },
    el("select", { name: "column", "aria-label": "Column" },
      options("Key or index", paths.filter((name) => quick.has(name))), options("By reading every row", paths.filter((name) => !quick.has(name)))),
    el("input", { name: "wanted", "aria-label": "Value", placeholder: "equals" }), el("button", {}, "Narrow"),
    where.map((condition) => button([own(condition), " ×"], true, () => restart({ where: where.filter((other) => other !== condition) }),
      { key: condition, class: "chip", title: "Remove this condition" })));
}

const shape = (info) => el("details", { class: "panel" },
  el("summary", {}, plural(info.columns.length, "column")),
  table(["Column", "Type", "Refers to"], info.columns.map(({ name, type, fields }) => row(name, own(name),
    fields ? own(`list of ${fields.map((field) => field.name).join(", ")}`) : type,
    own(info.references.filter(({ path }) => path[0] === name).map(({ target }) => target).join(", "))))));

export function listingScreen(info, query) {
  const texts = info.columns.filter(({ type }) => type === "text").map(({ name }) => name);
  const column = texts.find((name) => name === query.get("in")) ?? labelColumn(info) ?? texts[0];
  const [where, from, typed] = [query.getAll("where"), query.get("from"), query.get("name") ?? ""];
  const slot = load("rows", { name: info.name, typed, column, where, from }, find);
  const next = slot.value?.next ?? null;
  const idWord = typeOf(info, info.key[0]) === "text" ? "key" : "id";
  return {
    title: [info.name, ...where].join(" · "),
    nodes: [
      toolbar(info.name,
        faint(own([plural(info.records, "record"), `by ${spellColumns(info.key)}`, ...info.indexes.map((index) => `index on ${spellColumns(index)}`)].join(" · "))),
        info.references.length > 0 && mistakesLink(info.name),
        tools(
          texts.length > 1 && el("select", { "aria-label": "Column to search", value: column, onchange: ({ target }) => restart({ in: target.value }) },
            texts.map((name) => el("option", { key: name, value: name }, `in ${name}`))),
          searchBox(query, "Find a record", column ? `Search, or #${idWord}` : `#${idWord}`, restart))),
      groups(info, where),
      el("section", { class: "panel", id: "results" },
        answer(slot, (found) => results(info, found, [typed && column, ...where.map((condition) => condition.split(/[.=]/)[0])])),
        pager({
          first: from !== null && (() => restart({})),
          previous: from !== null && trail().length > 0 && (() => adjust({ from: trail().at(-1) }, { trail: trail().slice(0, -1) })),
          next: next !== null && !slot.loading && (() => adjust({ from: String(next) }, { trail: [...trail(), from] })),
        })),
      shape(info),
    ],
  };
}
