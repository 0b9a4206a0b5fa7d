// The header and the warnings, which are on every screen.

import { linkTo } from "./address.js";
import * as api from "./api.js";
import { el } from "./dom.js";
import { isOutdated, redraw } from "./load.js";
import { clip, count, timeOfDay } from "./text.js";
import { button, own } from "./widgets.js";
import { change, isFresh, world } from "./world.js";

// With more tables than this, the header names none.
const mostTabs = 3;
const mostWarnings = 20;
const mostNames = 5;

function namesOf(parts) {
  const names = parts.map(({ name }) => name || "the world");
  return names.slice(0, mostNames).join(", ") + (names.length > mostNames ? ` and ${count(names.length - mostNames)} more` : "");
}

// byCause groups the parts that share a trouble, as all the tables of a database that is down do.
const byCause = (field) => [...Map.groupBy(world.parts.filter((part) => part[field]), (part) => part[field])];

function refusal([detail, parts]) {
  const [{ reloaded, removal }, names] = [parts[0], namesOf(parts)];
  return {
    title: reloaded ? `The reload of ${names} at ${timeOfDay(reloaded)} was refused, so the old data is served.` : `The source of ${names} was not taken.`,
    detail,
    action: removal && el("a", { href: linkTo(["-", "diff"]) }, "Review the removal"),
  };
}

function dismiss() {
  world.notice = null;
  redraw();
}

// troubles returns all that is wrong, the gravest first.
export function troubles() {
  const { silence, stats, unlisted, notice, parts } = world;
  const [heldUp, refused] = [parts.filter((part) => part.held_up), byCause("error").map(refusal)];
  return [
    silence && { title: silence, detail: stats && "What is shown may be out of date." },
    ...byCause("failing").map(([detail, failing]) => ({ title: `Reads of ${namesOf(failing)} are failing.`, detail })),
    unlisted && { title: "The maps and tables could not all be listed.", detail: unlisted },
    notice && { title: notice, action: button("Dismiss", true, dismiss) },
    stats?.stale && { title: "The service started without its sources, so this may be out of date.", detail: refused.length === 0 && stats.stale },
    stats?.follow?.error && refused.length === 0 && { title: `The service is not in step with ${stats.follow.store}.`, detail: stats.follow.error },
    ...refused,
    heldUp.length > 0 && { title: `Any edits to ${namesOf(heldUp)} are waiting for a reload that succeeds.`, mild: true },
  ].filter(Boolean);
}

export const warnings = (all) => [
  all.slice(0, mostWarnings).map(({ title, detail, action, mild }) =>
    el("div", { key: title + detail, class: mild ? "warning mild" : "warning" },
      el("strong", {}, title), " ", action, detail && el("p", {}, clip(detail, 5000)))),
  all.length > mostWarnings && el("div", { class: "warning" }, `And ${count(all.length - mostWarnings)} more.`),
];

// status is green only while the service has just answered, nothing is wrong, and the screen is of what it serves.
function status(all) {
  const [generation, last] = [`Generation ${world.stats?.generation}`, world.stats?.last_reload];
  if (world.silence) return ["down", "Not answering"];
  if (!isFresh() || isOutdated()) return ["unknown", "Checking…"];
  if (all.some(({ mild }) => !mild)) return ["troubled", `${generation}, with warnings`];
  return ["live", generation, last?.changes && ` · ${timeOfDay(last.time)}, ${last.changes}`];
}

export function header(section, all) {
  const tables = world.tables.size <= mostTabs ? [...world.tables.keys()] : [];
  const current = world.tables.has(section) && !tables.includes(section) ? "tables" : section;
  const tab = (segments, title) => el("a", { key: segments[0], href: linkTo(segments), "aria-current": segments[0] === current && "page" }, own(title));
  const [state, ...words] = status(all);
  return [
    el("a", { class: "brand", href: "#/" }, el("img", { src: "page/icon.svg", alt: "", width: 22, height: 22 }), el("span", {}, "tempcache")),
    el("nav", { "aria-label": "Sections" },
      tab([""], "Overview"), tab(["maps"], "Maps"), tab(["tables"], "Tables"), tables.map((name) => tab([name], name)),
      tab(["check"], "Check"), tab(["-", "history"], "History")),
    el("span", { id: "status", role: "status", class: state, title: words.filter(Boolean).join("") }, words),
    button(world.busy ? "Working…" : "Reload world", !world.busy, () => change("reload", () => api.reload(false)), { id: "reload", title: "Read the sources again" }),
  ];
}
