// Tables: looking records up, and one record in full.

import * as api from "./api.js";
import { findingsAbout } from "./check.js";
import { el, empty, faint, fill, panel, plural, reference, table, titleOf } from "./dom.js";
import { findTable, namesIn } from "./world.js";

const [perScreen, previewColumns, mostTuples, longestCell] = [50, 6, 500, 60];

const spell = (value) => (value === null ? faint("NULL") : el("bdi", {}, String(value)));
const preview = (value) => spell(typeof value === "string" && value.length > longestCell ? value.slice(0, longestCell) + "…" : value);

export function tableView({ part, query }, signal) {
  const { columns, records: total } = findTable(part);
  const hasNames = columns.some(({ name, type }) => name === "name" && type === "text");
  const others = columns.filter(({ name, fields }) => !fields && name !== "id" && name !== "name").slice(0, previewColumns);
  const [results, pager] = [el("div", { id: "results" }), el("p", { class: "pager" })];
  const search = el("input", {
    type: "search", placeholder: hasNames ? "Name or id" : "Id", "aria-label": "Find a record", value: query.get("name"), oninput: () => go(0),
  });
  let asking = new AbortController();

  const showRows = (rows) => fill(results, rows.size > 0 && table([hasNames ? "name" : "id", ...others.map(({ name }) => name)],
    [...rows].map(([id, record]) => [reference(part, id, String(record.name ?? "")), ...others.map(({ name }) => preview(record[name]))])));

  // A search of a large table takes many requests, so it shows what it has after each.
  async function find(text, from, stop) {
    const rows = new Map();
    if (/^\d+$/.test(text) && from === 0 && Number(text) < 2 ** 31) {
      const { ids, records } = await api.listing(part, { from: text, limit: 1 }, stop);
      if (ids[0] === Number(text)) rows.set(ids[0], records[0]);
    }
    let next = text && !hasNames ? null : from;
    for (showRows(rows); next !== null && rows.size < perScreen; showRows(rows)) {
      fill(pager, text && faint(`Searching from id ${next}…`));
      const found = await api.listing(part, { name: text, from: next, limit: perScreen - rows.size }, stop);
      found.ids.forEach((id, i) => rows.set(id, found.records[i]));
      next = found.next;
    }
    if (rows.size === 0) fill(results, empty(from > 0 ? "There are no more." : "Nothing matches."));
    return next;
  }

  async function go(from) {
    history.replaceState(null, "", `#/${part}?${new URLSearchParams({ name: search.value, from })}`);
    asking.abort();
    asking = new AbortController();
    const stop = AbortSignal.any([signal, asking.signal]);
    try {
      const next = await find(search.value.trim(), from, stop);
      const turn = (label, to, possible) => el("button", { disabled: !possible, onclick: () => go(to) }, label);
      fill(pager, (from > 0 || next !== null) && [turn("First", 0, from > 0), turn("Next", next, next !== null)]);
    } catch (error) {
      if (!stop.aborted) fill(pager, error.message);
    }
  }

  go(Number(query.get("from")) || 0);
  return {
    nodes: [
      el("div", { class: "toolbar" }, el("h1", {}, titleOf(part)), faint(plural(total, "record")), search),
      el("section", { class: "panel" }, results, pager),
    ],
  };
}

export async function recordView({ part, id }, signal) {
  const { columns } = findTable(part);
  const record = await api.record(part, id, signal);
  const lists = columns.filter(({ name, fields }) => fields && record[name]?.length);
  const objects = await namesIn("objects", lists.flatMap(({ name }) => record[name].map((tuple) => tuple.object)), signal);

  const listPanel = ({ name, fields }) => panel(name, faint(plural(record[name].length, "line")),
    table(fields.map((field) => field.name), record[name].slice(0, mostTuples).map((tuple) => fields.map((field) => {
      const value = tuple[field.name];
      return field.name === "object" && objects.has(value) ? reference("objects", value, objects.get(value)) : spell(value);
    }))));
  const field = ({ name, type }) => {
    const value = record[name];
    const shown = type === "list" && value ? faint("none") : spell(value);
    return el("div", { class: String(value).length > 24 && "long" }, el("dt", {}, name), el("dd", { class: !value && "faint" }, shown));
  };
  return {
    nodes: [
      el("div", { class: "toolbar" },
        el("h1", {}, el("bdi", {}, String(record.name || `#${id}`))), faint(`${titleOf(part)} #${id}`),
        el("span", { class: "files" }, el("a", { href: api.url(`${part}/${id}`, api.peek) }, "JSON"))),
      part === "npcs" && findingsAbout((finding) => finding.npc === id),
      el("div", { class: lists.length > 0 && "split" },
        el("dl", { class: "panel fields" }, columns.filter((column) => !lists.includes(column)).map(field)),
        lists.length > 0 && el("div", { class: "stack" }, lists.map(listPanel))),
    ],
  };
}
