// SQL over a trace, and conversion, by the C++ trace processor as WebAssembly in a worker.
/// <reference lib="dom" preserve="true" />
import { Connection } from "./trace_processor/connection.js";
import { decodeValues, ReplyKind, RequestKind, textOf } from "./trace_processor/protocol.js";
import type { Bytes, SqlValue } from "./trace_processor/protocol.js";

export type { SqlValue };
export type TraceSource =
  | Uint8Array
  | ArrayBuffer
  | Blob
  | ReadableStream<Uint8Array>
  | AsyncIterable<Uint8Array>;
export type ExportFormat = "perfetto" | "json" | "systrace" | "pprof" | "firefox";

export interface QueryResult {
  columns: string[];
  rows: SqlValue[][];
}

export interface MetricTable extends QueryResult {
  name: string;
}

export interface QueryOptions {
  signal?: AbortSignal;
  /** Takes the rows while they are computed. The result then has none. */
  onBatch?: (batch: QueryResult) => void;
  /** Called while the query runs, with the number of rows so far. */
  onProgress?: (rows: number) => void;
}

export interface ReadOptions {
  signal?: AbortSignal;
  /** `total` is not known for a stream. */
  onProgress?: (bytes: number, total?: number) => void;
}

export interface Conversion {
  blob: Blob;
  warnings: string[];
}

const CHUNK_SIZE = 4 << 20;
const MEDIA_TYPES = {
  perfetto: "application/octet-stream",
  json: "application/json",
  systrace: "text/plain",
  pprof: "application/octet-stream",
  firefox: "application/json",
};

function viewOf(bytes: Uint8Array | ArrayBuffer): Uint8Array {
  if (ArrayBuffer.isView(bytes)) return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (typeof bytes.byteLength === "number") return new Uint8Array(bytes);
  throw new TypeError("a chunk must be a Uint8Array or an ArrayBuffer; give a Blob to load");
}

function sizeOf(source: TraceSource): number | undefined {
  if ("byteLength" in source) return source.byteLength;
  return "size" in source ? source.size : undefined;
}

function refuseSource(): never {
  throw new TypeError(
    "a trace must be bytes, a Blob or a stream, such as fs.createReadStream(path) or response.body",
  );
}

async function* chunksOf(source: TraceSource): AsyncGenerator<Uint8Array> {
  if (Object(source) !== source) refuseSource();
  if ("byteLength" in source) {
    const bytes = viewOf(source);
    for (let start = 0; start < bytes.length; start += CHUNK_SIZE) {
      yield bytes.subarray(start, start + CHUNK_SIZE);
    }
  } else if ("size" in source && "slice" in source) {
    for (let start = 0; start < source.size; start += CHUNK_SIZE) {
      yield new Uint8Array(await source.slice(start, start + CHUNK_SIZE).arrayBuffer());
    }
  } else if ("getReader" in source) {
    // Not every browser can iterate a stream.
    const reader = source.getReader();
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } finally {
      await reader.cancel();
    }
  } else if (Symbol.asyncIterator in source || Symbol.iterator in source) {
    yield* source;
  } else {
    refuseSource();
  }
}

function bytesOf(text: string): Bytes {
  return new TextEncoder().encode(text);
}

/** For one trace. Its calls are served in the order in which they are made. */
export class TraceProcessor {
  private constructor(private readonly connection: Connection) {}

  static async create(): Promise<TraceProcessor> {
    return new TraceProcessor(await Connection.open());
  }

  /** Converts a trace of any format while it streams by, in a worker of its own. */
  static async convert(
    source: TraceSource,
    format: ExportFormat,
    options: ReadOptions = {},
  ): Promise<Conversion> {
    const parts: Blob[] = [];
    const connection = await Connection.open((kind, bytes) => {
      if (kind === ReplyKind.output) parts.push(new Blob([bytes]));
      if (kind === ReplyKind.header) parts.unshift(new Blob([bytes]));
    });
    try {
      await connection.request(RequestKind.convert, bytesOf(format));
      const warnings = await new TraceProcessor(connection).load(source, options);
      return { blob: new Blob(parts, { type: MEDIA_TYPES[format] }), warnings };
    } finally {
      await connection.close();
    }
  }

  /** Takes the trace's next bytes, cut anywhere. */
  async parse(chunk: Uint8Array | ArrayBuffer): Promise<void> {
    const bytes = viewOf(chunk);
    const requests = [];
    for (let start = 0; start < bytes.length; start += CHUNK_SIZE) {
      const copy = new Uint8Array(bytes.subarray(start, start + CHUNK_SIZE));
      requests.push(this.connection.request(RequestKind.parse, copy));
    }
    await Promise.all(requests);
  }

  /** Gives what the trace lacks, in lines to show the user. */
  async notifyEof(): Promise<string[]> {
    const warnings: string[] = [];
    await this.connection.request(RequestKind.notifyEof, undefined, (kind, bytes) => {
      if (kind === ReplyKind.warning) warnings.push(textOf(bytes));
    });
    return warnings;
  }

  /** `parse` for all of `source`, and then `notifyEof`. */
  async load(source: TraceSource, { signal, onProgress }: ReadOptions = {}): Promise<string[]> {
    let done = 0;
    for await (const chunk of chunksOf(source)) {
      signal?.throwIfAborted();
      await this.parse(chunk);
      done += chunk.byteLength;
      onProgress?.(done, sizeOf(source));
    }
    signal?.throwIfAborted();
    const warnings = await this.notifyEof();
    signal?.throwIfAborted();
    return warnings;
  }

  /** Runs each statement, and gives the result of the last that has one. */
  async query(sql: string, options: QueryOptions = {}): Promise<QueryResult> {
    const last = (await this.tables(RequestKind.query, sql, options)).pop();
    return { columns: last?.columns ?? [], rows: last?.rows ?? [] };
  }

  /** Without names, it computes all metrics. */
  computeMetric(names: string[] = [], options: QueryOptions = {}): Promise<MetricTable[]> {
    const list = names.map((name) => `${name}\0`).join("");
    return this.tables(RequestKind.computeMetric, list, options);
  }

  /** Starts to note the processor's own work. */
  enableMetatrace(): Promise<void> {
    return this.connection.request(RequestKind.enableMetatrace);
  }

  /** Gives a trace that another processor can load. */
  async disableAndReadMetatrace(): Promise<Uint8Array> {
    let trace = new Uint8Array();
    await this.connection.request(RequestKind.readMetatrace, undefined, (_kind, bytes) => {
      trace = bytes;
    });
    return trace;
  }

  /** Forgets the trace, also one that could not be read, so that another can be loaded. */
  reset(): Promise<void> {
    return this.connection.request(RequestKind.reset);
  }

  /** Ends the worker. Calls that are still running fail. */
  close(): Promise<void> {
    return this.connection.close();
  }

  private async tables(
    request: RequestKind,
    text: string,
    { signal, onBatch, onProgress }: QueryOptions,
  ): Promise<MetricTable[]> {
    const tables: MetricTable[] = [];
    let count = 0;
    const onReply = (kind: ReplyKind, bytes: Bytes): void => {
      const values = decodeValues(bytes);
      const table = tables[tables.length - 1];
      if (kind === ReplyKind.table) {
        const [name = "", ...columns] = values as string[];
        tables.push({ name, columns, rows: [] });
      } else if (kind === ReplyKind.rows && table) {
        const { columns } = table;
        const rows = onBatch ? [] : table.rows;
        for (let i = 0; i < values.length; i += columns.length) {
          rows.push(values.slice(i, i + columns.length));
        }
        count += values.length / columns.length;
        onBatch?.({ columns, rows });
      }
      onProgress?.(count);
    };
    await this.connection.request(request, bytesOf(text), onReply, signal);
    return tables;
  }
}
