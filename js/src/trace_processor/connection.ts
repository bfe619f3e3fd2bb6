// Requests to one worker, which answers them in order.
//
// A query is cancelled by a flag in shared memory. In a page that may not share memory, the worker
// is replaced, and the new one is told again all that made the old one's state.
import { isQuery, ReplyKind, RequestKind, textOf } from "./protocol.js";
import type { Bytes, EngineWorker, Reply, Request, StartWorker } from "./protocol.js";

type OnReply = (kind: ReplyKind, bytes: Bytes) => void;

interface Pending {
  request: Request;
  changesState: boolean;
  /** Gone once the caller has its answer. */
  caller?: { onReply?: OnReply; fail: (error: Error) => void; finish: () => void };
  ignoredProgress: number;
}

/** About half a second, in which a cancelled query may end by itself and spare a restart. */
const PATIENCE = 10;
const MAY_WRITE = /\b(alter|create|delete|drop|insert|into|pragma|update|begin|commit|rollback)\b/i;

export class Connection {
  private worker: EngineWorker;
  private pending: Pending[] = [];
  private history: Request[] = [];
  private ending?: Error;
  private readonly canRestart: boolean;

  private constructor(
    private readonly startWorker: StartWorker,
    private readonly onOutput?: OnReply,
  ) {
    this.canRestart = !onOutput && typeof SharedArrayBuffer !== "function";
    this.worker = this.start();
  }

  /** With `onOutput`, it is for a conversion, and keeps none of the input. */
  static async open(onOutput?: OnReply): Promise<Connection> {
    const { startWorker } = await import("#start_worker");
    const connection = new Connection(startWorker, onOutput);
    try {
      await connection.request(RequestKind.reset);
    } catch (error) {
      await connection.close();
      throw error;
    }
    return connection;
  }

  /** It gives `bytes` away. */
  request(
    kind: RequestKind,
    bytes: Bytes = new Uint8Array(),
    onReply?: OnReply,
    signal?: AbortSignal,
  ): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.ending) throw this.ending;
      signal?.throwIfAborted();
      const hasFlag = isQuery(kind) && !this.canRestart;
      const cancelled = hasFlag ? new Int32Array(new SharedArrayBuffer(4)) : undefined;
      const finish = (): void => {
        pending.caller = undefined;
        signal?.removeEventListener("abort", abort);
        if (cancelled) Atomics.store(cancelled, 0, 1);
        resolve();
      };
      const fail = (error: Error): void => {
        reject(error);
        finish();
      };
      const abort = (): void => fail(signal?.reason as Error);
      const pending: Pending = {
        // The browser can keep a Blob on the disk.
        request: { kind, bytes: this.canRestart ? new Blob([bytes]) : bytes, cancelled },
        changesState: this.canRestart && (!isQuery(kind) || MAY_WRITE.test(textOf(bytes))),
        caller: { onReply, fail, finish },
        ignoredProgress: 0,
      };
      this.worker.post(pending.request);
      this.worker.setBusy?.(true);
      this.pending.push(pending);
      signal?.addEventListener("abort", abort);
    });
  }

  async close(reason = new Error("the trace processor is closed")): Promise<void> {
    this.ending ??= reason;
    this.history = [];
    for (const { caller } of this.pending.splice(0)) caller?.fail(reason);
    this.worker.setBusy?.(true);
    await this.worker.terminate();
  }

  private start(): EngineWorker {
    return this.startWorker(
      (reply) => this.receive(reply),
      (error) => void this.close(error),
    );
  }

  private restartWithoutCurrent(): void {
    this.worker.terminate();
    this.worker = this.start();
    const again = this.history.splice(0).map((request) => {
      return { request, changesState: true, ignoredProgress: -Infinity };
    });
    this.pending = [...again, ...this.pending.slice(1)];
    for (const { request } of this.pending) this.worker.post(request);
  }

  private receive({ kind, bytes }: Reply): void {
    const pending = this.pending[0];
    if (!pending) return;
    const { caller, request } = pending;
    if (kind === ReplyKind.done) {
      if (request.kind === RequestKind.reset) this.history = [];
      if (pending.changesState) this.history.push(request);
      this.pending.shift();
      this.worker.setBusy?.(this.pending.length > 0);
      caller?.finish();
    } else if (caller) {
      try {
        if (kind === ReplyKind.error) throw new Error(textOf(bytes));
        this.onOutput?.(kind, bytes);
        caller.onReply?.(kind, bytes);
      } catch (error) {
        caller.fail(error as Error);
      }
    } else if (this.canRestart && kind === ReplyKind.progress) {
      if (++pending.ignoredProgress > PATIENCE) this.restartWithoutCurrent();
    }
  }
}
