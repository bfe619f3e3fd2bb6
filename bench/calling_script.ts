// node calling_script.cjs CALLS [LOOP.wasm] prints the nanoseconds that each call of `callee` takes,
// or each round of the module's loop.
import { readFileSync } from "node:fs";

function callee(state: number): number {
  return (state + 1) | 0;
}

function callOften(calls: number): number {
  let state = 0;
  for (let i = 0; i < calls; i++) state = callee(state);
  return state;
}

const [calls, file] = [Number(process.argv[2]), process.argv[3]];
const run = file
  ? (new WebAssembly.Instance(new WebAssembly.Module(readFileSync(file))).exports.run as typeof callOften)
  : callOften;
// WebAssembly gets to its optimized code only at a call.
const rounds = 100;
const start = performance.now();
for (let round = 0; round < rounds; round++) run(calls / rounds);
console.log(`each ${((performance.now() - start) * 1e6) / calls}`);
