// Links to maps and records, and references followed forwards.

import { linkTo } from "./address.js";
import * as api from "./api.js";
import { el } from "./dom.js";
import { load } from "./load.js";
import { clip, fold, isWhole, spellKey } from "./text.js";
import { own } from "./widgets.js";
import { findMap, world } from "./world.js";

// The keys of one batch must fit in its address.
const [mostKeys, mostKeyLetters] = [500, 2400];

export const typeOf = (table, column) => table.columns.find(({ name }) => name === column)?.type ?? "int64";

// fits reports whether text could be a value of a column, or a row's number if that is undefined.
export function fits(table, column, text) {
  const type = typeOf(table, column);
  if (type.includes("int")) return isWhole(text) && BigInt(text) >= -(2n ** 63n) && BigInt(text) < 2n ** 64n;
  if (type.includes("float")) return /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text);
  return type !== "bool" || /^(0|1|true|false)$/i.test(text);
}

// labelColumn returns the column that people would know a row by.
export function labelColumn({ columns }) {
  const texts = columns.filter(({ type }) => type === "text").map(({ name }) => name);
  return ["name", "title", "label", "identifier", "slug"].find((name) => texts.includes(name)) ?? texts.find((name) => name.includes("name"));
}

export const labelOf = (table, record) => String(record[labelColumn(table)] ?? "");

const link = (href, label, key) => {
  const named = label !== "" && label !== key;
  return el("a", { href }, named && [own(clip(label, 80)), " "], el("bdi", { class: named && "faint" }, clip(key, 80)));
};

const dead = (key) => el("span", { class: "broken" }, own(clip(key, 80)), " does not exist");

export const recordAddress = (table, key) => linkTo([table, ...[key].flat()]);
export const recordLink = (table, key, label = "") => link(recordAddress(table, key), label, spellKey(key));
export const whereAddress = (table, ...conditions) => linkTo([table], conditions.map((condition) => ["where", condition]));

export const mapName = (map) => map.name || (isWhole(map.key) ? `Map ${map.key}` : map.key);
export const mapKey = (map) => (isWhole(map.key) ? `#${map.key}` : map.key);
export const mapAddress = (map, query) => linkTo(["maps", map.key], query);
export const mapLink = (map, query) => link(mapAddress(map, query), map.name, mapKey(map));

// labels returns a Map from each value that has been looked up to its row's label, or to null if there is no row.
async function labels({ name, values }, signal) {
  const table = world.tables.get(name);
  const found = new Map(values.filter((value) => !fits(table, table.key[0], value)).map((value) => [value, null]));
  let letters = 0;
  const keys = values.filter((value) => !found.has(value) && (letters += value.length + 1) < mostKeyLetters).slice(0, mostKeys);
  const { records, missing } = await api.batch(name, keys, signal);
  for (const key of missing) found.set(String(key), null);
  for (const record of records) found.set(String(record[table.key[0]]), labelOf(table, record));
  return found;
}

const counts = (reference, value) => value !== null && value !== "" && !reference.ignore?.includes(String(value));

// linker loads the labels of the [reference, value] pairs that a screen shows. It returns a function that
// makes the link for one of them, or returns null if the value refers to nothing.
export function linker(slot, pairs) {
  const known = new Map();
  for (const [name, group] of Map.groupBy(pairs.filter((pair) => counts(...pair)), ([reference]) => reference.target)) {
    if (world.tables.get(name)?.key.length !== 1) continue;
    const values = [...new Set(group.map(([, value]) => String(value)))];
    known.set(name, load(`${slot} labels of ${name}`, { name, values }, labels).value);
  }
  return (reference, value) => {
    if (!counts(reference, value)) return null;
    const [{ target }, text] = [reference, String(value)];
    if (target === "maps") return findMap(text) ? mapLink(findMap(text)) : dead(spellKey(value));
    const [table, label] = [world.tables.get(target), known.get(target)?.get(text)];
    if (!table) return null;
    const spelling = typeOf(table, table.key[0]) === "text" ? text : `#${text}`;
    if (label === null) return dead(spelling);
    return link(table.key.length > 1 ? whereAddress(target, `${table.key[0]}=${text}`) : recordAddress(target, text), label ?? "", spelling);
  };
}

export const referencesFrom = (part) => world.references.filter(({ table }) => table === part);

// referenceAt returns the one of references whose values are at a path of names.
export const referenceAt = (references, path) =>
  references.find(({ fields }) => fields.length === path.length && fields.every((field, i) => field === "*" || field === fold(path[i])));

// pairsIn returns each reference in a value, with what it is to.
export function pairsIn(references, value, path = []) {
  if (references.length === 0) return [];
  if (Array.isArray(value)) return value.flatMap((item) => pairsIn(references, item, path));
  if (value !== null && typeof value === "object") return Object.entries(value).flatMap(([name, member]) => pairsIn(references, member, [...path, name]));
  const reference = referenceAt(references, path);
  return reference ? [[reference, value]] : [];
}
