// A benchmark that marks its run and, inside it, each region of interest.
//
//   jitprobe wasm markers START_BENCHMARK=0x1001 STOP_BENCHMARK=0x1002 \
//                         START_ROI=0x1003 STOP_ROI=0x1004 -o markers.wasm
//   jitprobe record -- node benchmark.js markers.wasm
//   jitprobe print trace.jpt
// @ts-check
"use strict";

const { readFileSync } = require("node:fs");

/**
 * @param {number} limit
 * @returns {number} how many primes lie below `limit`
 */
function countPrimes(limit) {
  const composite = new Uint8Array(limit);
  let count = 0;
  for (let n = 2; n < limit; n++) {
    if (composite[n]) continue;
    count++;
    for (let multiple = n * n; multiple < limit; multiple += n) composite[multiple] = 1;
  }
  return count;
}

const path = process.argv[2];
if (path === undefined) {
  console.error("usage: node benchmark.js MARKERS.wasm");
  process.exit(2);
}

// f0 to f3 are the markers in the order given, whether or not they were given names.
const markers = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(path)));
const { f0: START_BENCHMARK, f1: STOP_BENCHMARK, f2: START_ROI, f3: STOP_ROI } =
  /** @type {Record<string, () => void>} */ (markers.exports);

START_BENCHMARK();
for (let limit = 100; limit <= 1_000_000; limit *= 10) {
  START_ROI();
  const primes = countPrimes(limit);
  STOP_ROI();
  console.log(`${primes} primes below ${limit}`);
}
STOP_BENCHMARK();
