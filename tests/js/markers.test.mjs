import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { command, folder, packageFolder, run, write } from "./support.mjs";

const { getMarkers, getTraceFunctions, makeMarkerModule } = await import(
  "../../js/dist/esm/index.js"
);

let seed = 1;
function random() {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return seed;
}

test("C++ and TypeScript write the same bytes", () => {
  for (const count of [1, 2, 25, 127, 128, 129, 1000, 17000]) {
    const markers = Array.from({ length: count }, (_, i) => ({
      id: random(),
      name: random() < 2 ** 30 ? `${"é😀 %x".repeat(random() % 16)}_${i}` : undefined,
    }));
    const args = markers.map(({ id, name }) => (name ? `${name}=${id}` : `${id}`));
    run(command, "wasm", "markers", ...args, "-o", "m.wasm");
    const same = readFileSync(join(folder, "m.wasm")).equals(makeMarkerModule(markers));
    assert.ok(same, `${count} markers`);
  }
});

test("any number of markers stays within what browsers compile synchronously", () => {
  const { Module } = WebAssembly;
  const sizes = [];
  WebAssembly.Module = function (bytes) {
    sizes.push(bytes.length);
    return new Module(bytes);
  };
  try {
    assert.deepEqual(getTraceFunctions([]), []);
    assert.equal(new Set(getTraceFunctions(new Uint32Array(100_001))).size, 100_001);
    getMarkers(Object.fromEntries(Array.from({ length: 999 }, (_, i) => ["n".repeat(i + 1), i])));
  } finally {
    WebAssembly.Module = Module;
  }
  assert.ok(sizes.length > 0 && Math.max(...sizes) <= 4096);
});

test("bad markers are refused with their cause", () => {
  for (const id of [-1, 2 ** 32, 1.5, NaN, "1", 1n, undefined]) {
    assert.throws(() => getTraceFunctions([id]), /whole number from 0 to 0xffffffff/);
  }
  assert.throws(() => getMarkers({ A: 1, B: 1 }), /'A' and 'B' both have the id 0x1/);
  assert.throws(() => getMarkers({ f0: 1 }), /clashes/);
  assert.throws(() => getMarkers({ "a\n": 1 }), /not printable/);
  assert.throws(() => getMarkers({ "\ud800": 1 }), /not printable/);
  assert.throws(() => getMarkers({ ["é".repeat(501)]: 1 }), /more than 1000 bytes/);
});

test("a program runs on without WebAssembly", () => {
  const source = `console.log(require("jitprobe").region("a", () => 42))`;
  const { stdout, stderr } = run("node", "--jitless", "-e", source);
  assert.equal(stdout, "42\n");
  assert.match(stderr, /only startRecording\(\) can see marks/);
});

test("both kinds of module have types", () => {
  const source = `
    import { getMarkers, getTraceFunctions, region } from "jitprobe";
    const [start, stop] = getTraceFunctions([1, 2]);
    start(); stop();
    export const answer: Promise<number> = region("a", async () => 42);
    // @ts-expect-error
    getMarkers({ A: 1 }).B();`;
  const options = "--strict --noUncheckedIndexedAccess --noEmit --module node16 --lib es2020";
  const files = [write("typed.mts", source), write("typed.cts", source)];
  run(join(packageFolder, "node_modules/.bin/tsc"), ...options.split(" "), ...files);
});

const compilesMarks = process.arch === "x64" && parseInt(process.versions.node) >= 20;
test("outside record, a marker is an SSC mark with its id", { skip: !compilesMarks }, () => {
  const source = `require("jitprobe").getTraceFunctions([0x1001])[0]()`;
  const flags = ["--experimental-wasm-instruction-tracing", "--print-wasm-code"];
  assert.match(run("node", ...flags, "-e", source).stdout, /bb01100000 .*\n.* 64/);
});
