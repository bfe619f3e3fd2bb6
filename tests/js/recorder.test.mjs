import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { assertWholeWorkload, readTrace, run, workload, write } from "./support.mjs";

const jitprobe = await import("../../js/dist/esm/index.js");
const { getTraceFunctions, region, startRecording, stopRecording } = jitprobe;

async function recorded(body, options) {
  startRecording(options);
  await body();
  return readTrace(write("trace.jpt", stopRecording()));
}

test("the command reads what it saves", async () => {
  await recorded(() => new Function("jitprobe", workload)(jitprobe));
  assertWholeWorkload("trace.jpt");
});

test("definitions may span chunks", async () => {
  const ids = Array.from({ length: 9000 }, (_, i) => Math.imul(i, 0x9e3779b1) >>> 0);
  const { marks } = await recorded(() => getTraceFunctions(ids).forEach((mark) => mark()));
  assert.deepEqual(marks.map(({ id }) => id), ids);
});

test("a region ends however its function does", async () => {
  const error = new Error("mine");
  const fail = () => {
    throw error;
  };
  const { labels, marks } = await recorded(async () => {
    assert.equal(region("a", () => region("b", () => 42)), 42);
    assert.throws(() => region("c", fail), error);
    assert.equal(await region("d", () => setTimeout(50, 43)), 43);
    await assert.rejects(region("e", () => setTimeout(1).then(fail)), error);
  });
  assert.equal(
    labels.join(" "),
    "START_a START_b STOP_b STOP_a START_c STOP_c START_d STOP_d START_e STOP_e",
  );
  assert.ok(marks[7].seconds - marks[6].seconds > 0.04);
});

test("regions whose hashes collide keep their names", async () => {
  const { labels } = await recorded(() => ["costarring", "liquid"].map((n) => region(n, () => 0)));
  assert.equal(labels.join(" "), "START_costarring STOP_costarring START_liquid STOP_liquid");
});

test("marks past the limit are counted", async () => {
  const body = () => getTraceFunctions([1, 2, 3, 4, 5]).forEach((mark) => mark());
  const { marks, warnings } = await recorded(body, { maxMarks: 2 });
  assert.deepEqual(marks.map(({ id }) => id), [1, 2]);
  assert.match(warnings, /lost 3 events/);
});

test("CommonJS and the ES module share a recording", async () => {
  const other = createRequire(import.meta.url)("../../js");
  assert.notEqual(other.region, region);
  const { labels } = await recorded(() => other.region("x", () => 0));
  assert.deepEqual(labels, ["START_x", "STOP_x"]);
});

test("the trace names markers that were made too early", () => {
  const source = `
    const { getTraceFunctions, region, startRecording, stopRecording } = require("jitprobe");
    const [early] = getTraceFunctions([1]);
    region("r", early);
    startRecording();
    region("r", early);
    fs.writeFileSync("late.jpt", stopRecording());`;
  run("node", "-e", source);
  const { labels, warnings } = readTrace("late.jpt");
  assert.deepEqual(labels, ["START_r", "STOP_r"]);
  assert.match(warnings, /1 marker\(s\) were made before startRecording/);
});

test("wrong use is refused, and loses nothing", async () => {
  assert.throws(stopRecording, /no recording is running/);
  assert.throws(() => startRecording({ maxMarks: Infinity }), /whole number/);
  const { marks } = await recorded(() => region("r", () => assert.throws(startRecording, /running/)));
  assert.equal(marks.length, 2);
});
