// The package under `jitprobe record`.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertWholeWorkload, command, readTrace, run, write } from "./support.mjs";
import { workload, workloadLabels } from "./support.mjs";

const hasOwnMarks = parseInt(process.versions.node) >= 20;
/** Keeps the agent out of a V8 that has marks. */
const noCapture = hasOwnMarks ? ["--freeze-flags-after-init"] : [];

function record(...args) {
  run(command, "record", "-o", "trace.jpt", "--", "node", ...args);
  return readTrace("trace.jpt");
}

test("V8's own marks are captured", { skip: !hasOwnMarks }, () => {
  record(write("app.mjs", `import * as jitprobe from "jitprobe"; ${workload}`));
  assertWholeWorkload("trace.jpt");
});

test("each of many markers has its id", () => {
  const ids = Array.from({ length: 1000 }, (_, i) => Math.imul(i, 0x9e3779b1) >>> 0);
  const app = write("app.cjs", `require("jitprobe").getTraceFunctions([${ids}]).map((f) => f());`);
  for (const flags of [[], noCapture]) {
    assert.deepEqual(record(...flags, app).marks.map(({ id }) => id), ids);
  }
});

test("without capture, the package's marks still arrive, also from a Worker", () => {
  const source = `
    const jitprobe = require("jitprobe");
    const { Worker, isMainThread } = require("node:worker_threads");
    ${workload}
    if (isMainThread) new Worker(__filename);`;
  const { labels, warnings } = record(...noCapture, write("app.cjs", source));
  assert.deepEqual(labels, [...workloadLabels, ...workloadLabels]);
  assert.match(warnings, /not recorded in this Node.js, except those of the npm package/);
});

test("a program's own recording takes nothing from the trace", () => {
  const source = `
    const jitprobe = require("jitprobe");
    jitprobe.startRecording();
    ${workload}
    require("node:fs").writeFileSync("own.jpt", jitprobe.stopRecording());`;
  assert.deepEqual(record(write("app.cjs", source)).labels, workloadLabels);
  assertWholeWorkload("own.jpt");
});

test("regions of one name that overlap each end with their own promise", () => {
  const source = `
    const jitprobe = require("jitprobe");
    jitprobe.startRecording();
    const ends = [];
    const all = Array.from({ length: 40 }, () => jitprobe.region("r", () => new Promise((end) => ends.push(end))));
    jitprobe.getMarkers({ "wasm:enter mine": 5 })["wasm:enter mine"]();
    ends.forEach((end) => end());
    Promise.all(all).then(() => require("node:fs").writeFileSync("own.jpt", jitprobe.stopRecording()));`;
  const sql = `
    with marks(i, name, ts) as (select row_number() over (partition by name order by id), name, ts from mark)
    select count(*), (select count(*) from slice) from marks a join marks b using (i)
    join slice s on s.ts = a.ts and s.ts + s.dur = b.ts where a.name = 'START_r' and b.name = 'STOP_r'`;
  for (const flags of [[], noCapture]) {
    record(...flags, write("app.cjs", source));
    for (const trace of ["trace.jpt", "own.jpt"]) {
      assert.match(run(command, "query", trace, sql, "--format", "csv").stdout, /^40,40$/m);
    }
  }
});
