// node wasm_mark.cjs CALLS [MARKERS.wasm] prints the nanoseconds that a WebAssembly loop takes for
// each call of the first marker or, without a module, of a JavaScript function that does its job.
import { readFileSync } from "node:fs";

import { nanosecondsPerCall } from "./call_loop.js";

const ring = new Float64Array(2 ** 20 / Float64Array.BYTES_PER_ELEMENT);
const clock = performance;
let next = 0;

function markInJavaScript(): void {
  ring[next] = 0x1001;
  ring[next + 1] = clock.now();
  next = (next + 2) % ring.length;
}

const [calls, markers] = [Number(process.argv[2]), process.argv[3]];
const f = markers
  ? (new WebAssembly.Instance(new WebAssembly.Module(readFileSync(markers))).exports.f0 as () => void)
  : markInJavaScript;
console.log(nanosecondsPerCall(f, calls));
