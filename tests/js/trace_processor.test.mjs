import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";

import { folder, packageFolder, run, skipWithoutWebAssembly, write } from "./support.mjs";

skipWithoutWebAssembly();
// 64 MiB, so that running out of memory is quick.
setFlagsFromString("--wasm-max-mem-pages=1024");
const { TraceProcessor } = await import("../../js/dist/esm/index.js");

const TRACE = `[{"pid":1,"tid":1,"ts":1,"dur":2,"ph":"X","name":"größe 😀"}]`;
const NUMBERS = "with recursive n(i) as (select 1 union all select i + 1 from n)";

async function loaded(t, processorClass = TraceProcessor) {
  const processor = await processorClass.create();
  t.after(() => processor.close());
  for (const byte of Buffer.from(TRACE)) await processor.parse(Uint8Array.of(byte));
  assert.deepEqual(await processor.notifyEof(), []);
  return processor;
}

async function assertUsable(processor) {
  assert.deepEqual(await processor.query("select name, dur from slice"), {
    columns: ["name", "dur"],
    rows: [["größe 😀", 2000]],
  });
}

test("values are exact", async (t) => {
  const processor = await loaded(t);
  const { rows } = await processor.query("select null, 0.1, '', char(65279, 0), x'00ff', x''");
  assert.deepEqual(rows, [[null, 0.1, "", "\ufeff\0", Uint8Array.of(0, 255), Uint8Array.of()]]);
  for (let bits = 0n; bits <= 63n; bits++) {
    const values = [2n ** bits - 1n, 1n - 2n ** bits, -(2n ** bits)];
    const exact = values.map((value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value));
    assert.deepEqual((await processor.query(`select ${values}`)).rows, [exact]);
  }
});

test("rows come in batches", async (t) => {
  const processor = await loaded(t);
  const batches = [];
  const onBatch = ({ rows }) => batches.push(rows);
  const { rows } = await processor.query(`${NUMBERS} select i from n limit 100000`, { onBatch });
  assert.deepEqual(rows, []);
  assert.ok(batches.length > 1);
  assert.ok(batches.flat().every(([value], i) => value === i + 1));
  assert.equal(batches.flat().length, 100000);
});

test("a query that fails, is cancelled or runs out of memory leaves the trace", async (t) => {
  const processor = await loaded(t);
  await assert.rejects(processor.query("select nope"), /no such column: nope, at line 1/);
  await assert.rejects(processor.computeMetric(["nope"]), /nope/);

  const control = new AbortController();
  const options = { signal: control.signal, onProgress: () => control.abort() };
  const endless = processor.query(`${NUMBERS} select count(*) from n`, options);
  await assert.rejects(endless, { name: "AbortError" });
  await assertUsable(processor);

  const large = `${NUMBERS} select printf('%9999d', i) from n order by 1`;
  await assert.rejects(processor.query(large), /no memory left/);
  await assertUsable(processor);
});

test("a bad trace is refused, and another can be read", async (t) => {
  const processor = await TraceProcessor.create();
  t.after(() => processor.close());
  await assert.rejects(processor.load(new Blob(["no trace"])), /can't read the trace/);
  await assert.rejects(processor.query("select 1"), /could not be read/);
  await processor.reset();
  const progress = [];
  await processor.load(new Blob([TRACE]), { onProgress: (...sizes) => progress.push(sizes) });
  assert.deepEqual(progress, [[Buffer.byteLength(TRACE), Buffer.byteLength(TRACE)]]);
  await assertUsable(processor);
  await assert.rejects(TraceProcessor.convert(new Blob(["no trace"]), "json"), /can't read/);
  await assert.rejects(TraceProcessor.convert(new Blob([TRACE]), "pdf"), /not 'pdf'/);
});

test("bytes load through any view, and what is no source says so", async (t) => {
  const processor = await TraceProcessor.create();
  t.after(() => processor.close());
  for (const source of ["trace.jpt", undefined, new Response(TRACE)]) {
    await assert.rejects(processor.load(source), /must be bytes, a Blob or a stream/);
  }
  const { buffer, length } = new TextEncoder().encode(`xx${TRACE}`);
  await processor.parse(new Uint16Array(buffer, 2, 4));
  await processor.parse(new DataView(buffer, 10, length - 10));
  await processor.notifyEof();
  await assertUsable(processor);
  for (const source of [Buffer.from(TRACE), buffer.slice(2)]) {
    await processor.reset();
    await processor.load(source);
    await assertUsable(processor);
  }
});

test("a trace that is too large is refused, and another can be read", async (t) => {
  const processor = await TraceProcessor.create();
  t.after(() => processor.close());
  async function* endless() {
    yield Buffer.from("[");
    for (let i = 0; ; i++) yield Buffer.from(`{"ts":1,"ph":"i","name":"${"x".repeat(5e5)}${i}"},`);
  }
  await assert.rejects(processor.load(endless()), /no memory left/);
  await processor.reset();
  await processor.load(new Blob([TRACE]));
  await assertUsable(processor);
});

test("a cut-off trace gives warnings", async () => {
  const cut = new Blob([`${TRACE.slice(0, -1)},{"pid":`]).stream();
  assert.match((await TraceProcessor.convert(cut, "json")).warnings.join(), /cut|end/);
});

test("the metatrace is a trace, and closing ends all calls", async (t) => {
  const processor = await loaded(t, createRequire(join(folder, "x"))("jitprobe").TraceProcessor);
  await processor.enableMetatrace();
  await assertUsable(processor);
  const trace = await processor.disableAndReadMetatrace();
  await processor.reset();
  await processor.load(new Blob([trace]));
  assert.deepEqual((await processor.query("select name from slice")).rows, [["query"]]);

  const endless = assert.rejects(processor.query(`${NUMBERS} select count(*) from n`), /closed/);
  await processor.close();
  await endless;
  await assert.rejects(processor.query("select 1"), /closed/);
});

test("a processor that is not closed lets Node.js exit", () => {
  const script = `import { TraceProcessor } from "jitprobe";
    console.log((await (await TraceProcessor.create()).query("select 7")).rows.join());`;
  assert.equal(run(process.execPath, write("open.mjs", script)).stdout, "7\n");
});

test("the package holds the engine once", () => {
  const packed = run("npm", "pack", "--dry-run", "--json", "--ignore-scripts", packageFolder);
  const large = JSON.parse(packed.stdout)[0].files.filter(({ size }) => size > 1e6);
  assert.deepEqual(large.map(({ path }) => dirname(path)), ["dist/worker"]);
});

test("the markers load nothing of the processor", () => {
  const copy = join(folder, "bare/node_modules/jitprobe");
  for (const name of ["package.json", "dist"]) {
    cpSync(join(packageFolder, name), join(copy, name), { recursive: true });
  }
  rmSync(join(copy, "dist/worker"), { recursive: true });
  const use = `jitprobe.getTraceFunctions([1])[0]();
    jitprobe.TraceProcessor.create().catch((error) => console.log(error.code));`;
  for (const script of [
    write("bare/use.mjs", `import * as jitprobe from "jitprobe"; ${use}`),
    write("bare/use.cjs", `const jitprobe = require("jitprobe"); ${use}`),
  ]) {
    assert.equal(run(process.execPath, script).stdout, "ERR_MODULE_NOT_FOUND\n");
  }
});
