// The portable recorder: marks collected by JavaScript, for engines that `jitprobe record` can't
// reach.
import { paddingFor, parametersFor, WASM_TYPE } from "./mark_values.js";
import type { Marking, MarkValue } from "./mark_values.js";
import type { OwnMarker } from "./marker_module.js";
import { realm } from "./realm.js";
import type { PortableRecorder } from "./realm.js";
import { writeTrace } from "./trace_file.js";

export interface RecordingOptions {
  /** How many marks are kept, at 12 bytes each and 8 for each value. Later ones are counted as lost. */
  readonly maxMarks?: number;
}

const DEFAULT_MARKS = 4_000_000;
const MAX_MARKS = 100_000_000;

class Recorder implements PortableRecorder {
  private readonly clock = performance;
  /** The name of each id, which is empty until a marker gives one. */
  private readonly names = new Map<number, string>();
  private readonly listed = new Set<number>();
  private readonly values = new Map<number, readonly MarkValue[]>();
  /** Each argument of the marks that are kept, in 8 bytes. */
  private words = new DataView(new ArrayBuffer(0));
  private wordBytes = 0;
  private ids = new Uint32Array();
  private times = new Float64Array();
  /** Those that found no room are included. */
  private count = 0;
  private startTime: number | undefined;

  marker({ id, name = "", isListed, values = [] }: OwnMarker): Marking {
    if (isListed) this.listed.add(id);
    const first = this.names.get(id);
    if (!first) {
      this.names.set(id, name);
    } else if (name && name !== first && typeof console === "object") {
      console.warn(`jitprobe: '${first}' and '${name}' have one id, so both show as '${first}'`);
    }
    const known = this.values.get(id) ?? values;
    if (JSON.stringify(known) !== JSON.stringify(values)) {
      throw new RangeError(`jitprobe: markers with the id 0x${id.toString(16)} have different values; change one id`);
    }
    this.values.set(id, values);
    const mark = (): void => {
      const index = this.count++;
      if (index >= this.ids.length) return;
      this.ids[index] = id;
      this.times[index] = this.clock.now();
    };
    if (values.length === 0) return mark;
    const types = parametersFor(values);
    const padding = paddingFor(types).length;
    return (...given) => {
      if (this.count < this.ids.length) types.forEach((type, i) => this.store(type, given[padding + i] ?? NaN));
      mark();
    };
  }

  private store(type: number, value: number | bigint): void {
    if (this.wordBytes === this.words.byteLength) {
      const larger = new Uint8Array(Math.max(2 * this.wordBytes, 4096));
      larger.set(new Uint8Array(this.words.buffer));
      this.words = new DataView(larger.buffer);
    }
    const at = this.wordBytes;
    if (type === WASM_TYPE.i32) this.words.setInt32(at, value as number, true);
    if (type === WASM_TYPE.i64) this.words.setBigInt64(at, value as bigint, true);
    if (type === WASM_TYPE.f32) this.words.setFloat32(at, value as number, true);
    if (type === WASM_TYPE.f64) this.words.setFloat64(at, value as number, true);
    this.wordBytes += 8;
  }

  start(maxMarks: number): void {
    if (this.startTime !== undefined) {
      throw new Error("jitprobe: a recording is running; call stopRecording() first");
    }
    this.reset(maxMarks);
    this.startTime = this.clock.now();
  }

  stop(): Uint8Array<ArrayBuffer> {
    if (this.startTime === undefined) throw notRecording();
    const { unreachableMarkers } = realm();
    const ids = this.ids.subarray(0, this.count);
    const trace = writeTrace({
      names: this.names,
      listed: this.listed,
      values: this.values,
      words: new Uint8Array(this.words.buffer),
      ids,
      times: this.times,
      dropped: this.count - ids.length,
      lossReports: unreachableMarkers
        ? [`${unreachableMarkers} marker(s) were made before startRecording(); call it first`]
        : [],
      startTime: this.startTime,
      stopTime: this.clock.now(),
      timeOrigin: Date.now() - this.clock.now(),
    });
    this.reset(0);
    this.startTime = undefined;
    return trace;
  }

  private reset(maxMarks: number): void {
    this.ids = new Uint32Array(maxMarks);
    this.times = new Float64Array(maxMarks);
    this.words = new DataView(new ArrayBuffer(0));
    this.count = this.wordBytes = 0;
  }
}

function notRecording(): Error {
  return new Error("jitprobe: no recording is running; call startRecording() first");
}

/** Starts to collect this thread's marks in memory. Call it before any marker is made. */
export function startRecording({ maxMarks = DEFAULT_MARKS }: RecordingOptions = {}): void {
  if (!Number.isInteger(maxMarks) || maxMarks < 1 || maxMarks > MAX_MARKS) {
    throw new RangeError(`jitprobe: maxMarks is a whole number from 1 to ${MAX_MARKS}`);
  }
  const shared = realm();
  if (!shared.recorder) {
    shared.recorder = new Recorder();
    shared.regions.clear();
    shared.keyDigits = undefined;
  }
  shared.recorder.start(maxMarks);
}

/** Ends the recording, and returns the bytes of its `.jpt` file. */
export function stopRecording(): Uint8Array<ArrayBuffer> {
  const { recorder } = realm();
  if (!recorder) throw notRecording();
  return recorder.stop();
}
