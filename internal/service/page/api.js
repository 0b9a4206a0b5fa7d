// Every request that the page makes. Reads of maps and records all peek, so
// that looking at the world does not change what is loaded.

import { json } from "./text.js";

// Relative, for a proxy that serves the page under a prefix; and without the
// user:password@ that fetch refuses.
const base = location.origin + location.pathname;

// A browser makes six connections. These leave two for polls.
const mostAtOnce = 4;
const waiting = [];
let running = 0;

// url repeats a parameter whose value is an array, and leaves out one that is null.
export function url(path, query = {}) {
  const address = new URL(`v1/${path}`, base);
  address.search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one])));
  return address.href;
}

// request's error has a status if the service has answered.
async function request(path, query, options) {
  const response = await fetch(url(path, query), options).catch((cause) => {
    throw new Error("The service is not answering.", { cause });
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw Object.assign(new Error(body.error ?? `The answer was ${response.status} ${response.statusText}.`), { status: response.status, parts: body.parts });
}

async function inTurn(work) {
  if (running < mostAtOnce) running++;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    if (waiting.length > 0) waiting.shift()();
    else running--;
  }
}

// A 64-bit integer would be rounded as a JavaScript number.
const exactly = (_, value, context) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value;

const get = (path, query, signal) => inTurn(async () => JSON.parse(await (await request(path, query, { signal })).text(), exactly));

// poll goes ahead of the other requests.
export const poll = async (path, signal) => (await request(path, {}, { signal, priority: "high" })).json();

export const peek = { peek: true };

export const reload = (acceptRemovals) => request("reload", { accept_removals: acceptRemovals }, { method: "POST" });
export const rollback = () => request("-/rollback", {}, { method: "POST" });
export const history = async (signal) => (await get("-/history", {}, signal)).generations;
export const diff = (query, signal) => get("-/diff", query, signal);
export const check = (query, signal) => get("check", query, signal);

export const outline = (id, signal) => get(`maps/${id}/outline`, peek, signal);
export const mapsWhere = (query, signal) => get("maps", query, signal);
export const listing = (table, query, signal) => get(encodeURIComponent(table), query, signal);

export const tiles = (id, pixels, signal) =>
  inTurn(async () => createImageBitmap(await (await request(`maps/${id}/tiles.png`, { ...peek, pixels }, { signal })).blob()));

// batch goes by keys=, since a browser would tidy a key such as ".." out of a path.
export const batch = (table, keys, signal) => listing(table, { ...peek, keys: json(keys) }, signal);
export const recordURL = (table, key) => url(encodeURIComponent(table), { ...peek, keys: json([key]) });
