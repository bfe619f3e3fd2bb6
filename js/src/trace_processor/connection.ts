// Requests to one worker, which answers them in order.
import { ReplyKind, RequestKind, textOf } from "./protocol.js";
import type { Bytes, CancelToken, EngineWorker, Reply, StartWorker } from "./protocol.js";

type OnReply = (kind: ReplyKind, bytes: Bytes) => void;

interface Pending {
  onReply: OnReply;
  fail: (error: unknown) => void;
  finish: () => void;
}

function makeToken(): CancelToken {
  return typeof SharedArrayBuffer === "function"
    ? new Int32Array(new SharedArrayBuffer(4))
    : URL.createObjectURL(new Blob());
}

function cancel(token: CancelToken | undefined): void {
  if (typeof token === "string") URL.revokeObjectURL(token);
  else if (token) Atomics.store(token, 0, 1);
}

export class Connection {
  private readonly worker: EngineWorker;
  private readonly pending: Pending[] = [];
  private ending?: Error;

  private constructor(
    startWorker: StartWorker,
    private readonly onAnyReply?: OnReply,
  ) {
    this.worker = startWorker(
      (reply) => this.receive(reply),
      (error) => void this.close(error),
    );
  }

  static async open(onAnyReply?: OnReply): Promise<Connection> {
    const { startWorker } = await import("#start_worker");
    const connection = new Connection(startWorker, onAnyReply);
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
      const canStop = kind === RequestKind.query || kind === RequestKind.computeMetric;
      const token = canStop ? makeToken() : undefined;
      const abort = (): void => pending.fail(signal?.reason);
      const finish = (): void => {
        pending.onReply = () => undefined;
        signal?.removeEventListener("abort", abort);
        cancel(token);
        resolve();
      };
      const pending: Pending = {
        onReply: (replyKind, content) => onReply?.(replyKind, content),
        fail(error) {
          reject(error as Error);
          finish();
        },
        finish,
      };
      this.worker.post({ kind, bytes, token });
      this.worker.setBusy?.(true);
      this.pending.push(pending);
      signal?.addEventListener("abort", abort);
    });
  }

  async close(reason = new Error("the trace processor is closed")): Promise<void> {
    this.ending ??= reason;
    for (const pending of this.pending.splice(0)) pending.fail(reason);
    this.worker.setBusy?.(true);
    await this.worker.terminate();
  }

  private receive({ kind, bytes }: Reply): void {
    const pending = this.pending[0];
    if (!pending) return;
    try {
      if (kind === ReplyKind.error) throw new Error(textOf(bytes));
      if (kind === ReplyKind.done) {
        this.pending.shift();
        this.worker.setBusy?.(this.pending.length > 0);
        pending.finish();
      } else {
        this.onAnyReply?.(kind, bytes);
        pending.onReply(kind, bytes);
      }
    } catch (error) {
      pending.fail(error);
    }
  }
}
