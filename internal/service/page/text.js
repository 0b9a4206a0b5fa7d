// Spelling values, and comparing what people type.

export const count = (n) => n.toLocaleString("en");
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => `${Number((100 * share).toFixed(1))}%`;
export const clock = (seconds) => `${Math.floor(Math.ceil(seconds) / 60)}:${String(Math.ceil(seconds) % 60).padStart(2, "0")}`;
export const timeOfDay = (time) => new Date(time).toLocaleTimeString();
export const clip = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
export const isWhole = (text) => /^-?\d+$/.test(text);

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${Number((n / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// json is JSON.stringify that also takes a BigInt.
export const json = (value) => JSON.stringify(value, (_, v) => (typeof v === "bigint" ? (JSON.rawJSON?.(String(v)) ?? String(v)) : v));

// spellKey takes a key's value, or an array of them.
export const spellKey = (key) => [key].flat().map((value) => (typeof value === "string" ? value || '""' : `#${value}`)).join(" / ");

// fold drops what does not count in the name of a column or a field.
export const fold = (name) => name.toLowerCase().replace(/[^\p{L}\p{N}*]/gu, "");

const plainer = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ" };

// plain drops case, accents and the style of apostrophes, as the service's search.go does.
export const plain = (text) =>
  text.normalize("NFD").toLowerCase().replace(/[\u0300-\u036f]/g, "").replace(/[‘’ʼ`´′]/g, "'").replace(/[øłđıßæœς]/g, (letter) => plainer[letter]);

// parseSearch returns the id that a search may stand for, and the words to look for. "#6" is only an id.
export function parseSearch(typed) {
  const text = typed.trim();
  const id = text.replace(/^#\s*/, "");
  return { id, words: id === text ? text : "", meansID: id !== "" && (id !== text || isWhole(id)) };
}
