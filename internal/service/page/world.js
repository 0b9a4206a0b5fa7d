// What the page knows about the service, as of the last poll.

import * as api from "./api.js";
import { outdate, redraw, retry } from "./load.js";
import { fold } from "./text.js";

// A suspended service takes connections, and never answers.
const pollTimeout = 5000;
const listsTimeout = 30_000;

// What was heard longer ago than this is not vouched for.
const freshFor = 6000;

export const world = {
  stats: null,
  parts: [],
  samples: [],
  loaded: new Map(), // by id
  maps: new Map(), // by id
  mapKeys: new Map(),
  tables: new Map(), // by name
  references: [],

  heard: 0, // when the last poll that succeeded began
  silence: null, // why the last poll failed
  unlisted: null, // why the maps or tables could not be listed

  busy: false, // with a reload or a rollback
  notice: null, // why the last of those failed, if the parts do not say
};

export const isFresh = () => Date.now() - world.heard < freshFor;

// findMap takes a key or an id, as the service does.
export const findMap = (name) => world.mapKeys.get(String(name)) ?? (/^\d+$/.test(name) ? world.maps.get(Number(name)) : undefined);

const by = (field, items) => new Map(items.map((item) => [item[field], item]));

let listed; // the edition of world.maps and world.tables

async function list(edition) {
  const signal = AbortSignal.timeout(listsTimeout);
  const [maps, tables] = await Promise.allSettled([api.poll("maps", signal), api.poll("tables", signal)]);
  if (maps.value) Object.assign(world, { maps: by("id", maps.value.maps), mapKeys: by("key", maps.value.maps) });
  if (tables.value) {
    world.tables = by("name", tables.value.tables);
    world.references = [...tables.value.tables.flatMap((table) => table.references), ...tables.value.map_references].map(withFields);
  }
  world.unlisted = (maps.reason ?? tables.reason)?.message ?? tables.value.tables.find((table) => table.error)?.error ?? null;
  listed = world.unlisted ? null : edition;
}

// withFields adds the folded names that lead to a reference's values. A list of one field need not name it.
function withFields(reference) {
  const fields = reference.path.map(fold);
  const column = world.tables.get(reference.table)?.columns.find(({ name }) => fold(name) === fields[0]);
  if (fields.length === 1 && column?.fields) fields.push(fold(column.fields[0].name));
  return { ...reference, fields };
}

const editionOf = (stats) => stats && [stats.started, stats.id, stats.reloads].join();

async function pollOnce() {
  const [began, signal] = [Date.now(), AbortSignal.timeout(pollTimeout)];
  try {
    const [stats, { parts }, { samples }, { maps }] = await Promise.all(
      ["stats", "stats/parts", "stats/history", "stats/maps"].map((path) => api.poll(path, signal)));
    const changed = editionOf(stats) !== editionOf(world.stats);
    if (changed) world.heard = 0;
    redraw();
    if (editionOf(stats) !== listed) await list(editionOf(stats));
    if (changed) outdate();
    Object.assign(world, { stats, parts, samples, loaded: by("id", maps), heard: began, silence: null });
    retry();
  } catch (error) {
    world.silence = error.status ? `The service answers with an error: ${error.message}` : "The service is not answering.";
  }
  redraw();
  setTimeout(redraw, began + freshFor + 1 - Date.now());
}

let [polling, queued] = [Promise.resolve(), null];

// poll resolves once a poll that began after the call has ended.
export function poll() {
  queued ??= polling.then(() => {
    queued = null;
    return (polling = pollOnce());
  });
  return queued;
}

// change runs a reload or a rollback, unless one is running.
export async function change(what, request) {
  if (world.busy) return;
  Object.assign(world, { busy: true, notice: null });
  redraw();
  try {
    await request();
  } catch (error) {
    if (!error.status) world.notice = `The ${what} got no answer, so it may or may not have happened.`;
    else if (!error.parts) world.notice = `The ${what} failed, so it changed nothing.\n${error.message}`;
  }
  await poll();
  world.busy = false;
  redraw();
}
