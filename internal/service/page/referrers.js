// References followed backwards: what leads to a record or a map.

import * as api from "./api.js";
import { el } from "./dom.js";
import { labelColumn, labelOf, linker, mapLink, pairsIn, recordLink, referencesFrom, whereAddress } from "./links.js";
import { load } from "./load.js";
import { viewer } from "./values.js";
import { answer, empty, faint, own, panel, row, table } from "./widgets.js";
import { world } from "./world.js";

const [mostRows, mostMaps, previewColumns] = [8, 100, 2];

// A look at one record must not search a huge table to its end. Its listing does.
const mostRequests = 4;

// search returns the first of what refers to a value, and whether there may be more.
async function search({ part, where }, signal) {
  const [found, isMaps] = [[], part === "maps"];
  const most = isMaps ? mostMaps : mostRows;
  let from;
  for (let requests = 0; from !== null && found.length < most && (isMaps || requests < mostRequests); requests++) {
    const page = await (isMaps ? api.mapsWhere({ where, from }, signal) : api.listing(part, { where, from, limit: most - found.length }, signal));
    found.push(...(page.maps ?? page.ids.map((key, i) => ({ key, record: page.records[i] }))));
    from = page.next;
  }
  return { found: found.slice(0, most), more: from !== null || found.length > most };
}

// A column that cannot hold the value does not refer to it.
const searchIfItFits = (question, signal) =>
  search(question, signal).catch((error) => (error.status === 400 ? { found: [], more: false } : Promise.reject(error)));

const list = (links) => el("ul", { class: "items" }, links.map((link) => el("li", {}, link)));

// rows shows a few columns of rows that have no name, such as those that join two tables.
function rows(info, column, found, slot) {
  const link = ({ key, record }) => recordLink(info.name, key, labelOf(info, record));
  if (labelColumn(info)) return list(found.map(link));
  const references = referencesFrom(info.name).filter(({ fields }) => fields.length === 1);
  const says = (name) => name !== column && (!info.key.includes(name) || references.some(({ path }) => path[0] === name));
  const columns = info.columns.map(({ name }) => name).filter(says).slice(0, previewColumns);
  const { short } = viewer(references, linker(slot, found.flatMap(({ record }) => pairsIn(references, record))));
  return table(["", ...columns.map(own)], found.map((one, i) => row(i, link(one), ...columns.map((name) => short(one.record[name], [name])))));
}

function group({ table: part, path, title = `${part}.${path.join(".")}` }, value) {
  const where = `${path.join(".")}=${value}`;
  const name = `referrers ${part} ${where}`;
  const slot = load(name, { part, where }, searchIfItFits);
  const all = (more) => (part === "maps" ? more && faint("and more") : el("a", { href: whereAddress(part, where) }, more ? "See all" : "As a table"));
  const isWorthShowing = slot.error || slot.value?.more || slot.value?.found.length > 0;
  return {
    loading: slot.loading,
    nodes: Boolean(isWorthShowing) && answer(slot, ({ found, more }) => el("div", { key: name, class: "referrers" },
      el("div", { class: "heading" }, el("h3", {}, own(title)), all(more)),
      part === "maps" ? list(found.map((map) => mapLink(map))) : rows(world.tables.get(part), path[0], found, name))),
  };
}

// referrers looks for any of the values in each reference to a part, and for each further [reference, value].
export function referrers(target, values, further = []) {
  const declared = world.references.filter((reference) => reference.target === target);
  const pairs = declared.flatMap((reference) => values.filter((value) => !reference.ignore?.includes(value)).map((value) => [reference, value]));
  const groups = [...further, ...pairs].map((pair) => group(...pair));
  const loading = groups.some((one) => one.loading);
  return groups.length > 0 && panel("Referred to by", loading && faint("Searching…"),
    groups.map(({ nodes }) => nodes),
    !loading && !groups.some(({ nodes }) => nodes) && empty("Nothing"));
}
