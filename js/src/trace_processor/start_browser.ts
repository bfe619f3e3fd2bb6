// The worker comes from a Blob, since a page that is opened as a file may not fetch another.
import source from "jitprobe-worker";

import { transfersOf } from "./protocol.js";
import type { Reply, StartWorker } from "./protocol.js";

let url: string | undefined;

export const startWorker: StartWorker = (onReply, onFailure) => {
  url ??= URL.createObjectURL(
    new Blob([source, "\nworker.serve(self);"], { type: "text/javascript" }),
  );
  const worker = new Worker(url);
  worker.onmessage = ({ data }: MessageEvent<Reply>) => onReply(data);
  worker.onerror = ({ message }) => {
    onFailure(new Error(message || "can't start a worker; the page must allow worker-src blob:"));
  };
  return {
    post: (request) => worker.postMessage(request, transfersOf(request)),
    terminate: () => worker.terminate(),
  };
};
