import { Worker } from "node:worker_threads";

import source from "jitprobe-worker";

import { transfersOf } from "./protocol.js";
import type { StartWorker } from "./protocol.js";

const SCRIPT = `globalThis.crypto ??= require("node:crypto").webcrypto;
${source}
worker.serve(require("node:worker_threads").parentPort);`;

export const startWorker: StartWorker = (onReply, onFailure) => {
  const worker = new Worker(SCRIPT, { eval: true, execArgv: [] });
  worker.on("message", onReply).on("error", onFailure);
  return {
    post: (request) => worker.postMessage(request, transfersOf(request)),
    setBusy: (isBusy) => (isBusy ? worker.ref() : worker.unref()),
    terminate: () => worker.terminate(),
  };
};
