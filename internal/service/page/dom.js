// Building elements and spelling values. A string child always becomes a text
// node, which is why names from the data stay text.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

// fill replaces an element's children. It flattens arrays, and skips null and false.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const faint = (...children) => el("span", { class: "faint" }, children);
export const empty = (...children) => el("p", { class: "empty" }, children);

export const panel = (title, aside, ...children) =>
  el("section", { class: "panel" }, el("div", { class: "heading" }, el("h2", {}, title), aside), children);

export const legend = (entries) =>
  el("div", { class: "legend" }, entries.map(([kind, label]) => el("span", {}, el("i", { class: kind }), label)));

export const table = (headings, rows) =>
  el("div", { class: "scroll" }, el("table", {},
    el("thead", {}, el("tr", {}, headings.map((heading) => el("th", {}, heading)))),
    el("tbody", {}, rows.map((cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell)))))));

// reference links to a map or record. Its name is null if it does not exist.
export const reference = (part, id, name) => name === null
  ? el("span", { class: "broken" }, `#${id} does not exist`)
  : el("a", { href: `#/${part}/${id}` }, name && [el("bdi", {}, name), " "], el("span", { class: name && "faint" }, `#${id}`));

export const count = (n) => n.toLocaleString("en");
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => `${Number((100 * share).toFixed(1))}%`;
export const clock = (seconds) => `${Math.floor(Math.ceil(seconds) / 60)}:${String(Math.ceil(seconds) % 60).padStart(2, "0")}`;
export const titleOf = (name) => (name === "npcs" ? "NPCs" : name[0].toUpperCase() + name.slice(1));

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${Number((n / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}
