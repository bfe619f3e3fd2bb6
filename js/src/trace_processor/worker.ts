// Runs in the worker, and passes its requests to trace/bridge/.
import createEngine from "jitprobe-engine/engine.js";
import type { Engine } from "jitprobe-engine/engine.js";
import wasm from "jitprobe-engine/engine.wasm";

import { ReplyKind, RequestKind } from "./protocol.js";
import type { Bytes, CancelToken, Request } from "./protocol.js";

const POLL_MILLISECONDS = 50;

function isRevoked(url: string): boolean {
  try {
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    request.send();
    return false;
  } catch {
    return true;
  }
}

let mayReadBlobs: boolean | undefined;

function isCancelled(token: CancelToken | undefined): boolean {
  if (typeof token !== "string") return token !== undefined && Atomics.load(token, 0) !== 0;
  // A page's policy may forbid it, and then every URL would look revoked.
  mayReadBlobs ??= !isRevoked(URL.createObjectURL(new Blob()));
  return mayReadBlobs && isRevoked(token);
}

export function serve(port: MessagePort): void {
  let module: WebAssembly.Module | undefined;
  let engine: Engine | undefined;
  let token: CancelToken | undefined;
  let nextPoll = 0;
  let queue = Promise.resolve();

  function reply(kind: ReplyKind, bytes: Bytes = new Uint8Array()): void {
    port.postMessage({ kind, bytes }, [bytes.buffer]);
  }

  function onReply(kind: ReplyKind, address: number, size: number): boolean {
    const start = address >>> 0;
    if (kind !== ReplyKind.progress) reply(kind, engine?.HEAPU8.slice(start, start + size));
    if (token === undefined || performance.now() < nextPoll) return true;
    nextPoll = performance.now() + POLL_MILLISECONDS;
    reply(ReplyKind.progress);
    return !isCancelled(token);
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

  function call(request: Request): void {
    if (!engine) throw new Error("the trace was lost to an earlier error; call reset");
    token = request.token;
    nextPoll = performance.now() + POLL_MILLISECONDS;
    const current = engine;
    try {
      const address = current._jitprobe_request_buffer(request.bytes.length) >>> 0;
      if (address === 0) throw new Error("no memory left");
      current.HEAPU8.set(request.bytes, address);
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
      else call(request);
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
