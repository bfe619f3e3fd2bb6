// What a TraceProcessor and its worker say to each other. The numbers are trace/bridge/bridge.h's.

export const enum RequestKind {
  parse,
  notifyEof,
  query,
  computeMetric,
  enableMetatrace,
  readMetatrace,
  convert,
  /** The worker's own: it starts a new engine. */
  reset,
}

export const enum ReplyKind {
  error,
  warning,
  table,
  rows,
  output,
  header,
  progress,
  /** The worker's own: the last reply to each request. */
  done,
}

export type Bytes = ReturnType<typeof Uint8Array.of>;

/** An integer is a bigint only where a number would not be exact. */
export type SqlValue = null | number | bigint | string | Uint8Array;

export interface Request {
  kind: RequestKind;
  bytes: Bytes | Blob;
  /** In shared memory. A query stops when it is set. */
  cancelled?: Int32Array;
}

export function isQuery(kind: RequestKind): boolean {
  return kind === RequestKind.query || kind === RequestKind.computeMetric;
}

export function transfersOf({ bytes }: Request): ArrayBuffer[] {
  return "buffer" in bytes ? [bytes.buffer] : [];
}

export interface Reply {
  kind: ReplyKind;
  bytes: Bytes;
}

export interface EngineWorker {
  post(request: Request): void;
  /** An idle worker does not keep Node.js running. */
  setBusy?(isBusy: boolean): void;
  terminate(): unknown;
}

export type StartWorker = (
  onReply: (reply: Reply) => void,
  onFailure: (error: Error) => void,
) => EngineWorker;

const NULL = 0;
const INTEGER = 1;
const REAL = 2;
const TEXT = 3;
let decoder: InstanceType<typeof TextDecoder> | undefined;

export function textOf(bytes: Uint8Array): string {
  decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
  return decoder.decode(bytes);
}

function integerAt(view: DataView, at: number): number | bigint {
  const near = view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
  return Number.isSafeInteger(near) ? near : view.getBigInt64(at, true);
}

export function decodeValues(bytes: Bytes): SqlValue[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const values: SqlValue[] = [];
  for (let at = 0; at < bytes.length; ) {
    const tag = view.getUint8(at++);
    if (tag === NULL) {
      values.push(null);
    } else if (tag === INTEGER || tag === REAL) {
      values.push(tag === REAL ? view.getFloat64(at, true) : integerAt(view, at));
      at += 8;
    } else {
      const content = bytes.subarray(at + 4, at + 4 + view.getUint32(at, true));
      values.push(tag === TEXT ? textOf(content) : content.slice());
      at += 4 + content.length;
    }
  }
  return values;
}
