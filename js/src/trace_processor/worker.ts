// Runs in the worker, and passes its requests to trace/bridge/.
import createEngine from "jitprobe-engine/engine.js";
import type { Engine } from "jitprobe-engine/engine.js";
import wasm from "jitprobe-engine/engine.wasm";

import { isQuery, ReplyKind, RequestKind } from "./protocol.js";
import type { Bytes, Request } from "./protocol.js";

const POLL_MILLISECONDS = 50;

export function serve(port: MessagePort): void {
  let module: WebAssembly.Module | undefined;
  let engine: Engine | undefined;
  let cancelled: Int32Array | undefined;
  let nextPoll = 0;
  let queue = Promise.resolve();

  function reply(kind: ReplyKind, bytes: Bytes = new Uint8Array()): void {
    port.postMessage({ kind, bytes }, [bytes.buffer]);
  }

  function onReply(kind: ReplyKind, address: number, size: number): boolean {
    const start = address >>> 0;
    if (kind !== ReplyKind.progress) reply(kind, engine?.HEAPU8.slice(start, start + size));
    if (performance.now() < nextPoll) return true;
    nextPoll = performance.now() + POLL_MILLISECONDS;
    reply(ReplyKind.progress);
    return !cancelled || Atomics.load(cancelled, 0) === 0;
  }

  async function reset(): Promise<void> {
    engine = undefined;
    const compiled = (module ??= await WebAssembly.compile(wasm));
    engine = await new Promise<Engine>((resolve, reject) => {
      createEngine({
        instantiateWasm(imports, receive) {
          WebAssembly.instantiate(compiled, imports).then(receive, reject);
        },
      }).then(resolve, reject);
    });
    engine._jitprobe_open(engine.addFunction(onReply, "iiii"));
  }

  async function call(request: Request): Promise<void> {
    if (!engine) throw new Error("the trace was lost to an earlier error; call reset");
    cancelled = request.cancelled;
    nextPoll = isQuery(request.kind) ? performance.now() + POLL_MILLISECONDS : Infinity;
    const current = engine;
    try {
      const given = request.bytes;
      const bytes = "buffer" in given ? given : new Uint8Array(await given.arrayBuffer());
      const address = current._jitprobe_request_buffer(bytes.length) >>> 0;
      if (address === 0) throw new Error("no memory left");
      current.HEAPU8.set(bytes, address);
      current._jitprobe_request(request.kind);
    } catch (error) {
      // Its state is unknown, or it has missed a part of the trace.
      engine = undefined;
      throw error;
    }
  }

  async function answer(request: Request): Promise<void> {
    try {
      if (request.kind === RequestKind.reset) await reset();
      else await call(request);
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      reply(ReplyKind.error, new TextEncoder().encode(message));
    }
    reply(ReplyKind.done);
  }

  port.addEventListener("message", ({ data }: MessageEvent<Request>) => {
    queue = queue.then(() => answer(data));
  });
}
