// node values.js MODULE ROUNDS calls the functions of values.wat, in the end also in a Worker.
const { readFileSync } = require("node:fs");
const { Worker, isMainThread } = require("node:worker_threads");

const [file, rounds] = process.argv.slice(2);
const compiled = new WebAssembly.Module(readFileSync(file));
const { many, sum, peek, tail } = new WebAssembly.Instance(compiled).exports;
if (isMainThread) {
  let total = 0;
  for (let i = 0; i < rounds; i++) {
    total += many(i, -2n, 0.5, 1.25, i & 1, 5, 6, 7, 1n << 40n, 9, 10, 11, 12, 13.5, 14)[1];
  }
  for (const address of [8, 65532, 65533, -1]) peek(address);
  console.log(total, tail(3));
  new Worker(__filename, { argv: [file, rounds], env: {} });
} else {
  sum(2);
}
