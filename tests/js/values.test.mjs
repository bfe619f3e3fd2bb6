// Marks with values, and instrumenting at load, through the package.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { command, isInstalled, run, skipUnless, skipWithoutWebAssembly, write } from "./support.mjs";

skipUnless(isInstalled("wat2wasm"), "there is no wat2wasm on PATH");
skipWithoutWebAssembly();

run("wat2wasm", "--enable-tail-call", fileURLToPath(new URL("../places/programs/values.wat", import.meta.url)));

const program = `
  const jitprobe = require("jitprobe");
  const fs = require("fs");
  const portable = process.argv[2];
  if (portable) jitprobe.startRecording();
  const functions = ["many", "peek", "tail"];
  jitprobe.instrumentOnLoad({ functions, capture: "args, results, i16[arg0], f32[12]" }).then(async () => {
    const { many, peek } = (await WebAssembly.instantiate(fs.readFileSync("values.wasm"))).instance.exports;
    const heap = jitprobe.getValueMarker("heap size");
    // Enough for several chunks.
    for (let i = 0; i < 2000; i++) {
      many(i, -2n, 0.5, 1.25, i & 1, 5, 6, 7, 1n << 62n, 9, 10, 11, 12, 13.5, NaN);
      peek(i * 40);
      heap(i / 4);
    }
    if (portable) fs.writeFileSync(portable, jitprobe.stopRecording());
  });`;

const eventsOf = (trace) => run(command, "query", trace, "--format", "csv", "select name, int_value, real_value from probe_value").stdout;

test("both recorders keep the same values", () => {
  write("app.cjs", program);
  run(command, "record", "-o", "native.jpt", "--", "node", "app.cjs");
  run("node", "app.cjs", "portable.jpt");
  const events = eventsOf("native.jpt");
  assert.match(events, /\narg8,4611686018427387904,\n/);
  assert.match(events, /\nvalue,,499.75\n$/);
  assert.equal(eventsOf("portable.jpt"), events);
  assert.match(run(command, "print", "portable.jpt").stdout, /enter peek +arg0:<0x10018 65560> i16\[arg0\]@0x10018:<unreadable>/);
  assert.match(run(command, "report", "native.jpt").stdout, /heap size[^]*value/);
});

test("a module's functions and loops are listed", () => {
  assert.match(
    run(command, "wasm", "inspect", "values.wasm").stdout,
    /^function 1 sum \(i32\) -> \(i32\), 1 more local, \d+ bytes\n {2}loop at \+0x3\n/m,
  );
});
