// Every request that the page makes. Reads of maps and records all peek, so
// that looking at the world does not change what is loaded.

// Relative, for a proxy that serves the page under a prefix; and without the
// user:password@ that fetch refuses.
const base = location.origin + location.pathname;

export const url = (path, query = {}) => {
  const address = new URL("v1/" + path, base);
  address.search = new URLSearchParams(query);
  return address.href;
};

async function request(path, query, options) {
  const response = await fetch(url(path, query), options);
  if (!response.ok) {
    const body = await response.json().catch(() => ({}));
    throw Object.assign(new Error(body.error ?? response.statusText), { status: response.status });
  }
  return response;
}

// A 64-bit integer would be rounded as a JavaScript number.
const exactly = (_, value, context) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value;

const get = async (path, query, signal) => (await request(path, query, { signal })).json();
const getExactly = async (path, query, signal) => JSON.parse(await (await request(path, query, { signal })).text(), exactly);

export const peek = { peek: true };

export const stats = () => get("stats");
export const history = async () => (await get("stats/history")).samples;
export const loadedMaps = async () => (await get("stats/maps")).maps;
export const maps = async () => (await get("maps")).maps;
export const tables = async () => (await get("tables")).tables;
export const check = () => get("check");
export const reload = () => request("reload", {}, { method: "POST" });

export const map = (id, signal) => get(`maps/${id}`, peek, signal);
export const record = (table, id, signal) => getExactly(`${table}/${id}`, peek, signal);
export const listing = (table, query, signal) => getExactly(table, query, signal);

export async function tiles(id, pixels, signal) {
  const response = await request(`maps/${id}/tiles.png`, { ...peek, pixels }, { signal });
  return createImageBitmap(await response.blob());
}

// names returns a Map from id to name. It has null for a record that does not
// exist, and no entry for those past the limit of one batch.
export async function names(table, ids, signal) {
  const wanted = [...new Set(ids)].filter((id) => Number.isInteger(id) && id >= 0 && id < 2 ** 31).slice(0, 1000);
  if (wanted.length === 0) return new Map();
  const { records, missing } = await get(table, { ...peek, ids: wanted }, signal);
  const absent = new Set(missing);
  let next = 0;
  return new Map(wanted.map((id) => [id, absent.has(id) ? null : String(records[next++].name ?? "")]));
}
