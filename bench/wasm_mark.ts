// node wasm_mark.cjs CALLS [MARKERS.wasm] prints the nanoseconds that a WebAssembly loop takes for
// each call of the first marker or, without a module, of a JavaScript function that does its job.
import { readFileSync } from "node:fs";

const loopModule = Uint8Array.of(
  0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
  1, 8, 2, 0x60, 0, 0, 0x60, 1, 0x7f, 0,  // types: () -> () and (i32) -> ()
  2, 7, 1, 1, 0x6d, 1, 0x66, 0, 0,        // (import "m" "f" (func))
  3, 2, 1, 1,
  7, 7, 1, 3, 0x72, 0x75, 0x6e, 0, 1,     // (export "run" (func 1))
  10, 18, 1, 16, 0,
  0x03, 0x40, 0x10, 0,                    // loop: call f,
  0x20, 0, 0x41, 1, 0x6b, 0x22, 0,        //   count the parameter down,
  0x0d, 0, 0x0b, 0x0b,                    //   and repeat unless it is 0
);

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
const loop = new WebAssembly.Instance(new WebAssembly.Module(loopModule), { m: { f } });
const run = loop.exports.run as (calls: number) => void;

// V8 optimizes during the first rounds. The median is a round after that.
const rounds = 20;
const times = Array.from({ length: rounds }, () => {
  const start = process.hrtime.bigint();
  run(calls / rounds);
  return Number(process.hrtime.bigint() - start) / (calls / rounds);
});
console.log(times.sort((a, b) => a - b)[rounds / 2]);
