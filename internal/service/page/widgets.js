// The pieces that screens are made of.

import { adjust } from "./address.js";
import { el } from "./dom.js";
import { count } from "./text.js";

export const faint = (...children) => el("span", { class: "faint" }, children);
export const empty = (...children) => el("p", { class: "empty" }, children);
export const badge = (kind, text) => el("span", { class: `badge ${kind}` }, text);
export const failure = (error) => el("p", { class: "empty broken" }, error.message);

// own holds text from the world, whose direction must not affect what is around it.
export const own = (text) => el("bdi", {}, text);

export const toolbar = (title, ...children) => el("div", { class: "toolbar" }, el("h1", {}, own(title)), children);
export const tools = (...children) => el("div", { class: "tools" }, children);

export const panel = (title, aside, ...children) =>
  el("section", { class: "panel" }, el("div", { class: "heading" }, el("h2", {}, title), aside), children);

// legend takes a class, a label and perhaps a colour for each entry.
export const legend = (entries) =>
  el("div", { class: "legend" }, entries.map(([kind, label, background]) => el("span", {}, el("i", { class: kind, style: { background } }), own(label))));

export const row = (key, ...cells) => el("tr", { key }, cells.map((cell) => el("td", {}, cell)));

export const table = (headings, rows) =>
  el("div", { class: "scroll" }, el("table", {},
    el("thead", {}, el("tr", {}, headings.map((heading) => el("th", {}, heading)))),
    el("tbody", {}, rows)));

// button is never really disabled, since that would take the focus from it.
export const button = (label, possible, act, attributes = {}) =>
  el("button", { type: "button", ...attributes, "aria-disabled": !possible, onclick: (event) => possible && act(event) }, label);

// answer shows what load has returned.
export const answer = ({ value, error }, show, waiting = "Loading…") => {
  if (error) return failure(error);
  return value === undefined ? empty(waiting) : show(value);
};

// searchBox keeps its text in the address as name. restart is called with each change.
export const searchBox = (query, label, placeholder, restart = (changes) => adjust({ ...changes, skip: null })) =>
  el("input", {
    type: "search", "aria-label": label, placeholder, value: query.get("name") ?? "", oninput: ({ target }) => restart({ name: target.value }),
  });

// pager takes a function for each way that there is to go.
export function pager({ first, previous, next, label }) {
  const turn = (text, go) => button(text, Boolean(go), ({ target }) => {
    go();
    target.closest(".paged, body").scrollIntoView();
  }, { "data-turn": text.toLowerCase() });
  return Boolean(first || previous || next) &&
    el("p", { class: "pager" }, first !== undefined && turn("First", first), turn("Previous", previous), label && faint(label), turn("Next", next));
}

// skipPager pages by the address's skip. The total may be unknown.
export const skipPager = ({ skip, size, shown, more, total }) => pager({
  previous: skip > 0 && (() => adjust({ skip: Math.max(skip - size, 0) || null })),
  next: more && (() => adjust({ skip: skip + shown })),
  label: shown > 0 ? `${count(skip + 1)} to ${count(skip + shown)}${total ? ` of ${count(total)}` : ""}` : null,
});

// pageOf returns one page of items, or the last if they have become too few, and its pager.
export function pageOf(items, wanted, size) {
  const skip = wanted < items.length ? wanted : Math.max(Math.ceil(items.length / size) - 1, 0) * size;
  const page = items.slice(skip, skip + size);
  return [page, skipPager({ skip, size, shown: page.length, more: skip + size < items.length, total: items.length })];
}

export const message = (title, ...text) => ({ title, nodes: [toolbar(title), el("section", { class: "panel" }, empty(text))] });
