// All the tables, a screenful at a time.

import { linkTo, offsetIn } from "./address.js";
import { el } from "./dom.js";
import { count, plain, plural } from "./text.js";
import { badge, empty, faint, own, pageOf, row, searchBox, table, toolbar, tools } from "./widgets.js";
import { world } from "./world.js";

const perScreen = 100;

const tableLink = (name) => el("a", { href: linkTo([name]) }, own(name));
const separated = (nodes) => nodes.map((node, i) => [i > 0 && ", ", node]);

export const spellColumns = (columns) => columns.join(" + ") || "row number";

function trouble(part) {
  if (part?.failing) return badge("bad", "Reads are failing");
  return Boolean(part?.error) && badge("bad", "Source refused");
}

export function tablesScreen(query) {
  const typed = plain(query.get("name") ?? "").trim().replaceAll(" ", "_");
  const found = [...world.tables.values()].filter(({ name }) => plain(name).includes(typed));
  const [page, pager] = pageOf(found, offsetIn(query, "skip"), perScreen);
  const parts = new Map(world.parts.map((part) => [part.name, part]));
  const rows = page.map(({ name, records, key, indexes, references }) => row(name,
    [tableLink(name), " ", trouble(parts.get(name))], count(records), key.length > 0 ? own(spellColumns(key)) : faint(spellColumns(key)),
    own(indexes.map(spellColumns).join(", ")), separated([...new Set(references.map(({ target }) => target))].map(tableLink))));
  return {
    title: "Tables",
    nodes: [
      toolbar("Tables", faint(plural(found.length, "table")), tools(searchBox(query, "Find a table", "Name"))),
      el("section", { class: "panel", id: "tables" },
        rows.length > 0 ? table(["Table", "Records", "Key", "Indexes", "Refers to"], rows) : empty(typed ? "No table matches." : "The world has no tables."),
        pager),
    ],
  };
}
