// What all copies of this package in one page or thread share: a program may well load it as an ES
// module, as CommonJS and as a plain script, and `jitprobe record` brings its own.
import type { Marking } from "./mark_values.js";
import type { OwnMarker } from "./marker_module.js";
import type { Keys } from "./own_marks.js";

export type TraceFunction = () => void;

export interface Realm {
  /** Set by `jitprobe record` where it can't capture the engine's own marks. */
  nativeMarker?: (id: number, name: string, isListed: boolean) => TraceFunction;
  /** Set once the portable recorder has been started. */
  recorder?: PortableRecorder;
  /** How many markers the portable recorder came too late for. */
  unreachableMarkers: number;
  /** The name of the region that each id starts. */
  readonly regionNames: Map<number, string>;
  readonly regions: Map<string, readonly [start: TraceFunction, stop: TraceFunction]>;
  /** For regions of one name that overlap. */
  regionKeys?: Map<string, Keys>;
  keyDigits?: TraceFunction[] | undefined;
}

export interface PortableRecorder {
  marker(marker: OwnMarker): Marking;
  start(maxMarks: number): void;
  stop(): Uint8Array<ArrayBuffer>;
}

const KEY = Symbol.for("jitprobe");

export function realm(): Realm {
  if (!(KEY in globalThis)) {
    const value: Realm = { unreachableMarkers: 0, regionNames: new Map(), regions: new Map() };
    Object.defineProperty(globalThis, KEY, { value });
  }
  return Reflect.get(globalThis, KEY) as Realm;
}
