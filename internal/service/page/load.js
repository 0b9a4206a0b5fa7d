// What a screen has asked the service for.
//
// A screen calls load while it describes itself, and is described again when an
// answer comes. What it no longer asks for is given up.

import { json } from "./text.js";

const slots = new Map();
let asked = new Set();
let [edition, draw, drawing] = [0, () => {}, false];

export const drawWith = (describe) => (draw = describe);

// redraw draws once, however often it is called before then.
export function redraw() {
  if (drawing) return;
  drawing = true;
  queueMicrotask(() => {
    drawing = false;
    draw();
  });
}

// load returns {value, error, loading} for fetcher(question, signal, show). The value stays while a new
// one is loading, because the question or the world has changed. show gives part of an answer early.
export function load(name, question, fetcher) {
  asked.add(name);
  const [last, text] = [slots.get(name), json(question)];
  if (last && last.text === text && last.edition === edition && !last.again) return last;

  last?.leaving.abort();
  const outdated = last?.value !== undefined && (last.outdated || last.edition !== edition);
  const slot = { value: last?.value, error: last?.error, loading: true, outdated, text, edition, leaving: new AbortController() };
  const settle = (outcome) => {
    if (slot.leaving.signal.aborted) return;
    Object.assign(slot, { value: undefined, error: undefined, loading: false, outdated: false }, outcome);
    redraw();
  };
  slots.set(name, slot);
  fetcher(question, slot.leaving.signal, (value) => settle({ value, loading: true })).then((value) => settle({ value }), (error) => settle({ error }));
  return slot;
}

// tracking runs describe, and then gives up what that has not asked for.
export function tracking(describe) {
  asked = new Set();
  const description = describe();
  forget((name) => !asked.has(name));
  return description;
}

export function forget(chosen = () => true) {
  for (const [name, slot] of slots) {
    if (!chosen(name)) continue;
    slot.leaving.abort();
    slots.delete(name);
  }
}

const mayPass = (error) => error && !(error.status < 500);

// outdate has everything loaded again, and retry only what may have failed for a passing reason.
export const outdate = () => edition++;
export const retry = () => slots.forEach((slot) => (slot.again = !slot.loading && mayPass(slot.error)));

export const isLoading = () => [...slots.values()].some((slot) => slot.loading);
export const isOutdated = () => [...slots.values()].some((slot) => slot.outdated);
