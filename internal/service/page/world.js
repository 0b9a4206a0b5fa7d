// What the page knows about the service, as of the last poll.

import * as api from "./api.js";

export const world = {
  stats: null,
  history: [],
  loaded: new Map(), // by id
  maps: new Map(), // by id
  tables: [],
  check: null, // a promise of the findings
};

const byID = (items) => new Map(items.map((item) => [item.id, item]));

// poll returns whether the content may have changed, through a reload or a restart.
export async function poll() {
  const [stats, history, loaded] = await Promise.all([api.stats(), api.history(), api.loadedMaps()]);
  const changed = stats.reloads !== world.stats?.reloads || stats.uptime_seconds < world.stats.uptime_seconds;
  if (changed) {
    const [maps, tables] = await Promise.all([api.maps(), api.tables()]);
    Object.assign(world, { maps: byID(maps), tables, check: null });
  }
  Object.assign(world, { stats, history, loaded: byID(loaded) });
  return changed;
}

// findings asks once after each reload, and again if that failed.
export const findings = () =>
  (world.check ??= api.check().catch((error) => {
    world.check = null;
    throw error;
  }));

export const findTable = (name) => world.tables.find((table) => table.name === name);

// namesIn is api.names for a table that the world may not have.
export const namesIn = async (table, ids, signal) => (findTable(table) ? api.names(table, ids, signal) : new Map());
