// A pair of marks around a function.
import { makeMarkers } from "./markers.js";
import { KEY_DIGITS, Keys, markKey } from "./own_marks.js";
import { realm } from "./realm.js";
import type { TraceFunction } from "./realm.js";

const CUSTOMARY_IDS = new Map([
  ["BENCHMARK", 0x1001],
  ["ROI", 0x1003],
]);

/** An even id with its top bit set, from the name's FNV-1a hash, so that runs agree on it. */
export function startId(name: string): number {
  const { regionNames } = realm();
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  for (; ; hash++) {
    const id = ((hash << 1) | 0x8000_0000) >>> 0;
    if ((regionNames.get(id) ?? name) !== name) continue;
    regionNames.set(id, name);
    return id;
  }
}

function markersOf(name: string): readonly [TraceFunction, TraceFunction] {
  const { regions } = realm();
  let pair = regions.get(name);
  if (pair === undefined) {
    const id = CUSTOMARY_IDS.get(name) ?? startId(name);
    pair = makeMarkers([
      { id, name: `START_${name}` },
      { id: id + 1, name: `STOP_${name}` },
    ]) as [TraceFunction, TraceFunction];
    regions.set(name, pair);
  }
  return pair;
}

function keysOf(name: string): Keys {
  const all = (realm().regionKeys ??= new Map<string, Keys>());
  let keys = all.get(name);
  if (!keys) all.set(name, (keys = new Keys()));
  return keys;
}

function markWith(key: number, mark: TraceFunction): void {
  if (key !== 0) markKey((realm().keyDigits ??= makeMarkers(KEY_DIGITS)), key);
  mark();
}

/** Also one of another realm, but no other thenable: calling its `then` may start work. */
function isPromise(value: unknown): value is Promise<unknown> {
  return typeof value === "object" && Object.prototype.toString.call(value) === "[object Promise]";
}

/**
 * Calls `body` between the marks `START_<name>` and `STOP_<name>`, and returns its result. The
 * region also ends if `body` throws. If it returns a promise, the region ends when that settles.
 */
export function region<Result>(name: string, body: () => Result): Result {
  const [start, end] = markersOf(name);
  const keys = keysOf(name);
  const key = keys.take();
  const stop = (): void => {
    markWith(key, end);
    keys.giveBack(key);
  };
  let result: Result;
  markWith(key, start);
  try {
    result = body();
  } catch (error) {
    stop();
    throw error;
  }
  if (isPromise(result)) return result.finally(stop) as Result;
  stop();
  return result;
}
