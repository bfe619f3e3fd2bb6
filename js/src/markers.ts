// Functions that each leave one mark.
import type { Marking } from "./mark_values.js";
import { checkMarkers, makeListingModule, makeMarkerModule, makeRelayModule, splitMarkers } from "./marker_module.js";
import type { OwnMarker } from "./marker_module.js";
import { VALUES_LOST } from "./own_marks.js";
import { realm } from "./realm.js";
import type { TraceFunction } from "./realm.js";

/** The most that Chrome before 115 compiles synchronously on a page's main thread. */
const MAX_MODULE_BYTES = 4096;

let warned = false;

/** Gives the exports that stand for `plain`, or `plain` itself where WebAssembly is forbidden. */
function instantiate(bytes: BufferSource, plain: TraceFunction[]): TraceFunction[] {
  try {
    const imports = { m: Object.fromEntries(plain.entries()) };
    const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes), imports);
    return plain.map((_, i) => exports[`f${i}`] as TraceFunction);
  } catch (error) {
    if (!warned && typeof console === "object") {
      console.warn(`jitprobe: only startRecording() can see marks here: ${String(error)}`);
    }
    warned = true;
    return plain;
  }
}

/** All of them are listed, or none. */
function makeGroup(markers: readonly OwnMarker[]): TraceFunction[] {
  const { nativeMarker, recorder } = realm();
  const isListed = markers[0]?.isListed ?? false;
  const makeModule = isListed ? makeListingModule : makeMarkerModule;
  const marks = nativeMarker
    ? markers.map(({ id, name }) => nativeMarker(id, name ?? "", isListed))
    : instantiate(makeModule(markers), markers.map(() => () => undefined));
  if (!nativeMarker && !recorder) return marks;
  if (nativeMarker && markers.some(({ values }) => values?.length)) nativeMarker(VALUES_LOST.id, VALUES_LOST.name ?? "", true)();

  const functions = markers.map((marker, i) => {
    const mark = marks[i] as Marking;
    const record = recorder?.marker(marker);
    if (!record) return mark;
    if (!marker.values?.length) {
      return () => {
        record();
        mark();
      };
    }
    return (...values: (number | bigint)[]) => {
      record(...values);
      mark(...values);
    };
  });
  // A WebAssembly.Table takes only WebAssembly's own functions.
  return instantiate(makeRelayModule(markers), functions);
}

/** Returns a WebAssembly function for each marker, whichever way its marks are recorded. */
export function makeMarkers(markers: readonly OwnMarker[]): TraceFunction[] {
  checkMarkers(markers);
  return splitMarkers(markers, MAX_MODULE_BYTES).flatMap(makeGroup);
}

/** The caller keeps these, so a portable recorder that starts later can't replace them. */
export function handOut(markers: readonly OwnMarker[]): TraceFunction[] {
  const functions = makeMarkers(markers);
  if (!realm().recorder) realm().unreachableMarkers += markers.length;
  return functions;
}

/** Says it now, and leaves a mark that makes every reader of the trace say it again. */
export function reportLoss(marker: OwnMarker, message: string): void {
  if (typeof console === "object") console.warn(`jitprobe: ${message}`);
  for (const mark of handOut([marker])) mark();
}

/** Returns one function for each id. Calling it leaves a mark with that id. */
export function getTraceFunctions<Ids extends readonly number[] | []>(
  ids: Ids,
): { -readonly [I in keyof Ids]: TraceFunction };
export function getTraceFunctions(ids: Iterable<number>): TraceFunction[];
export function getTraceFunctions(ids: Iterable<number>): TraceFunction[] {
  return handOut([...ids].map((id) => ({ id })));
}

/** Like `getTraceFunctions`, with names for the trace: `getMarkers({ START_GC: 1, STOP_GC: 2 })`. */
export function getMarkers<Name extends string>(
  ids: Readonly<Record<Name, number>>,
): Record<Name, TraceFunction> {
  const markers = Object.entries<number>(ids).map(([name, id]) => ({ name, id }));
  const functions = handOut(markers);
  const entries = markers.map(({ name }, i) => [name, functions[i]]);
  return Object.fromEntries(entries) as Record<Name, TraceFunction>;
}
