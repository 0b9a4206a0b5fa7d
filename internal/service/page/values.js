// Showing a value of any type, with links where it is a reference.

import { el } from "./dom.js";
import { referenceAt } from "./links.js";
import { clip, count, json, plural } from "./text.js";
import { faint, own, row, table } from "./widgets.js";

const [mostItems, longestCell, longestText] = [200, 60, 20_000];

export const isNested = (value) => value !== null && typeof value === "object";
const isTuple = (value) => isNested(value) && !Array.isArray(value) && !Object.values(value).some(isNested);

// viewer returns two ways to show the value at a path: in short, for a cell, and in full.
export function viewer(references, linkFor) {
  function scalar(value, path, longest) {
    const reference = referenceAt(references, path);
    return (reference && linkFor(reference, value)) ?? (value === null ? faint("NULL") : own(clip(String(value), longest)));
  }

  function short(value, path) {
    if (!isNested(value)) return scalar(value, path, longestCell);
    return faint(Array.isArray(value) ? plural(value.length, "item") : clip(json(value), longestCell));
  }

  function full(value, path) {
    if (!isNested(value)) return scalar(value, path, longestText);
    const size = Object.keys(value).length;
    if (size === 0) return faint("none");
    return [
      Array.isArray(value) ? items(value.slice(0, mostItems), path) : members(Object.entries(value).slice(0, mostItems), path),
      size > mostItems && faint(`and ${count(size - mostItems)} more`),
    ];
  }

  const members = (entries, path) =>
    el("dl", { class: "members" }, entries.map(([name, member]) => [el("dt", {}, own(name)), el("dd", {}, full(member, [...path, name]))]));

  function items(values, path) {
    if (!values.every(isTuple)) return el("ul", { class: values.some(isNested) ? "items" : "items inline" }, values.map((item) => el("li", {}, full(item, path))));
    const names = [...new Set(values.flatMap(Object.keys))];
    const cell = (tuple, name) => Object.hasOwn(tuple, name) && full(tuple[name], [...path, name]);
    return table(names.map(own), values.map((tuple, i) => row(i, ...names.map((name) => cell(tuple, name)))));
  }

  return { short, full };
}
