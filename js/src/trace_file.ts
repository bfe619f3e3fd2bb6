// Writes one thread's marks as a .jpt file. The layout is that of runtime/format.h, and the
// definitions are those of probes/definitions.cpp.
import { leb128, sized, uint32, utf8 } from "./bytes.js";
import { parametersFor, sizeOf, VALUE_TYPE } from "./mark_values.js";
import type { MarkValue } from "./mark_values.js";

/** Times are milliseconds of a monotonic clock. */
export interface RecordedMarks {
  /** Has every id in `ids`. */
  readonly names: ReadonlyMap<number, string>;
  /** The ids whose names spell their roles. */
  readonly listed: ReadonlySet<number>;
  readonly values: ReadonlyMap<number, readonly MarkValue[]>;
  /** The arguments of all marks in a row, in 8 bytes each. */
  readonly words: Uint8Array;
  readonly ids: Uint32Array;
  readonly times: Float64Array;
  readonly dropped: number;
  readonly lossReports: readonly string[];
  readonly startTime: number;
  readonly stopTime: number;
  /** When the clock read 0, since 1970. */
  readonly timeOrigin: number;
}

const MAGIC = [0x89, ...utf8("JPT\r\n\x1a\n")];
const VERSION = 1;
const CHUNK_SIZE = 64 * 1024;
const MONOTONIC_CLOCK = 2;
const CLOSED_ENDING = 3;
const EVENTS_CHUNK = 1;
const DEFINITIONS_CHUNK = 2;
const MARK_PROBE = 2;
const WASM_SOURCE = 1;
const ROLE = { unstated: 0, plain: 1 };

// Offsets in the structures, and their sizes.
const FILE = {
  version: 8,
  clock: 14,
  chunkCount: 24,
  droppedEvents: 32,
  ending: 52,
  sampleCount: 60,
  realtimeOffset: 64,
  samples: 256,
};
const SAMPLE = { nanoseconds: 8, bytes: 16 };
const CHUNK = { opened: 8, kind: 16, number: 20, process: 24, pid: 36, name: 40, bytes: 64 };
const RECORD = { size: 4, ticks: 8, bytes: 16 };
const THREAD = { site: 0, tid: 16, name: 24, bytes: 40 };

// Protobuf field numbers.
const DEFINITION = { site: 1, loss: 4 };
const SITE = { id: 1, kind: 2, name: 3, field: 4, valueBytes: 5, markId: 6, markSource: 7, role: 16 };
const FIELD = { kind: 1, text: 2, offset: 3, size: 4, type: 5, isNamed: 10 };
const FIELD_KIND = { integer: 1, real: 2, lanes: 5, word: 6 };
const LOSS = { reason: 1 };

/** A chunk is never filled to its last byte. */
const CHUNK_ROOM = CHUNK_SIZE - CHUNK.bytes - 8;

/** Most engines tell a script neither its process nor its thread. */
const TASK = { id: 1, name: utf8("javascript") };

function numberField(field: number, value: number): number[] {
  return [...leb128(field << 3), ...leb128(value)];
}

function bytesField(field: number, bytes: number[]): number[] {
  return [(field << 3) | 2, ...sized(bytes)];
}

function valueBytesOf(values?: readonly MarkValue[]): number {
  return 8 * parametersFor(values).length;
}

function fieldKindOf({ type, isInMemory }: MarkValue): number {
  if (isInMemory) return FIELD_KIND.word;
  if (type < VALUE_TYPE.f32) return FIELD_KIND.integer;
  return type === VALUE_TYPE.f32 ? FIELD_KIND.lanes : FIELD_KIND.real;
}

function encodeFields(values: readonly MarkValue[] = []): number[] {
  if (values.length === 0) return [];
  const fields = values.flatMap((value, i) =>
    bytesField(SITE.field, [
      ...numberField(FIELD.kind, fieldKindOf(value)),
      ...bytesField(FIELD.text, utf8(value.name)),
      ...numberField(FIELD.offset, valueBytesOf(values.slice(0, i))),
      ...numberField(FIELD.size, sizeOf(value.type)),
      ...numberField(FIELD.type, value.type),
      ...numberField(FIELD.isNamed, Number(value.isInMemory)),
    ]),
  );
  return fields.concat(numberField(SITE.valueBytes, valueBytesOf(values)));
}

function encodeDefinitions({ names, listed, values, lossReports }: RecordedMarks): number[] {
  const sites = Array.from(names, ([id, name], index) =>
    bytesField(DEFINITION.site, [
      ...numberField(SITE.id, index + 1),
      ...numberField(SITE.kind, MARK_PROBE),
      ...bytesField(SITE.name, utf8(name)),
      ...encodeFields(values.get(id)),
      ...numberField(SITE.markId, id),
      ...numberField(SITE.markSource, WASM_SOURCE),
      ...numberField(SITE.role, listed.has(id) ? ROLE.unstated : ROLE.plain),
    ]),
  );
  const losses = lossReports.map((reason) =>
    bytesField(DEFINITION.loss, bytesField(LOSS.reason, utf8(reason))),
  );
  return sites.concat(losses).flatMap((message) => uint32(message.length).concat(message));
}

/** Never 0, which stands for a sample that was not finished. */
function ticks(milliseconds: number): number {
  return Math.round(milliseconds * 1e6) + 1;
}

interface Site {
  readonly number: number;
  readonly valueBytes: number;
}

/** The marks of one chunk. */
interface Run {
  readonly start: number;
  readonly firstWord: number;
  end: number;
  bytes: number;
}

function splitIntoRuns(ids: Uint32Array, sites: ReadonlyMap<number, Site>): Run[] {
  const runs: Run[] = [];
  let run: Run | undefined;
  let word = 0;
  ids.forEach((id, i) => {
    const { valueBytes } = sites.get(id) as Site;
    if (!run || run.bytes + RECORD.bytes + valueBytes > CHUNK_ROOM) {
      runs.push((run = { start: i, end: i, firstWord: word, bytes: THREAD.bytes }));
    }
    run.end++;
    run.bytes += RECORD.bytes + valueBytes;
    word += valueBytes;
  });
  return runs;
}

class TraceFile {
  readonly bytes: Uint8Array<ArrayBuffer>;
  private readonly view: DataView;
  private chunks = 0;

  constructor(chunkCount: number) {
    this.bytes = new Uint8Array((chunkCount + 1) * CHUNK_SIZE);
    this.view = new DataView(this.bytes.buffer);
  }

  addDefinitions(piece: number[], time: number): void {
    this.bytes.set(piece, this.addChunk(DEFINITIONS_CHUNK, time, piece.length, 0));
  }

  addMarks({ start, end, bytes, firstWord }: Run, marks: RecordedMarks, sites: ReadonlyMap<number, Site>): void {
    const opened = marks.times[start] as number;
    let at = this.addChunk(EVENTS_CHUNK, opened, bytes, end - start);
    this.setRecord(at, THREAD.site, THREAD.bytes, opened);
    this.set32(at + THREAD.tid, TASK.id);
    this.bytes.set(TASK.name, at + THREAD.name);
    at += THREAD.bytes;
    for (let i = start, word = firstWord; i < end; i++) {
      const { number, valueBytes } = sites.get(marks.ids[i] as number) as Site;
      this.setRecord(at, number, RECORD.bytes + valueBytes, marks.times[i] as number);
      at += RECORD.bytes;
      if (valueBytes > 0) this.bytes.set(marks.words.subarray(word, (word += valueBytes)), at);
      at += valueBytes;
    }
  }

  finish({ dropped, startTime, stopTime, timeOrigin }: RecordedMarks): void {
    this.bytes.set(MAGIC);
    this.set32(FILE.version, VERSION);
    this.view.setUint16(FILE.clock, MONOTONIC_CLOCK, true);
    this.set64(FILE.chunkCount, this.chunks);
    this.set64(FILE.droppedEvents, dropped);
    this.set32(FILE.ending, CLOSED_ENDING);
    this.set64(FILE.realtimeOffset, ticks(timeOrigin));
    const samples = [startTime, stopTime];
    this.set32(FILE.sampleCount, samples.length);
    samples.forEach((time, i) => {
      const at = FILE.samples + i * SAMPLE.bytes;
      this.set64(at, ticks(time));
      this.set64(at + SAMPLE.nanoseconds, ticks(time));
    });
  }

  /** Returns the offset of its content. */
  private addChunk(kind: number, opened: number, contentBytes: number, events: number): number {
    const number = this.chunks++;
    const at = (number + 1) * CHUNK_SIZE;
    this.set64(at, events * CHUNK_SIZE + CHUNK.bytes + contentBytes);
    this.set64(at + CHUNK.opened, ticks(opened));
    this.set32(at + CHUNK.kind, kind);
    this.set32(at + CHUNK.number, number);
    this.set32(at + CHUNK.process, 1);
    this.set32(at + CHUNK.pid, TASK.id);
    this.bytes.set(TASK.name, at + CHUNK.name);
    return at + CHUNK.bytes;
  }

  private setRecord(at: number, site: number, size: number, time: number): void {
    this.set32(at, site);
    this.view.setUint16(at + RECORD.size, size, true);
    this.set64(at + RECORD.ticks, ticks(time));
  }

  private set32(at: number, value: number): void {
    this.view.setUint32(at, value, true);
  }

  private set64(at: number, value: number): void {
    this.set32(at, value >>> 0);
    this.set32(at + 4, Math.floor(value / 2 ** 32));
  }
}

export function writeTrace(marks: RecordedMarks): Uint8Array<ArrayBuffer> {
  const { ids, names, values, startTime } = marks;
  const definitions = encodeDefinitions(marks);
  const sites = new Map(
    Array.from(names.keys(), (id, index) => [id, { number: index + 1, valueBytes: valueBytesOf(values.get(id)) }]),
  );
  const runs = splitIntoRuns(ids, sites);
  const file = new TraceFile(Math.ceil(definitions.length / CHUNK_ROOM) + runs.length);
  for (let at = 0; at < definitions.length; at += CHUNK_ROOM) {
    file.addDefinitions(definitions.slice(at, at + CHUNK_ROOM), startTime);
  }
  for (const run of runs) file.addMarks(run, marks, sites);
  file.finish(marks);
  return file.bytes;
}
