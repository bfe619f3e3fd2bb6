// Counts its own calls of `mix`, through all tiers and a deoptimization, here and in a Worker.
const { Worker, isMainThread, parentPort } = require("node:worker_threads");

let calls = 0;
function mix(a, b) {
  calls++;
  return typeof a === "number" ? Math.imul(a, 31) ^ b : b;
}

let state = 1;
for (let round = 0; round < 30; round++) {
  for (let i = 0; i < 10_000; i++) state = mix(state, i);
  if (round === 20) mix("other", 1);
  globalThis.gc?.();
}
if (isMainThread) new Worker(__filename, { env: {} }).on("message", (more) => console.log(calls + more));
else parentPort.postMessage(calls);
