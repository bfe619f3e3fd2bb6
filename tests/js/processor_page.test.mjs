// The trace processor in a page that is opened as a file, and so has no SharedArrayBuffer.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { chromiumOptions, folder, isInstalled, packageFolder, run } from "./support.mjs";
import { skipUnless, skipWithoutWebAssembly, write } from "./support.mjs";

skipWithoutWebAssembly();
skipUnless(isInstalled("chromium"), "there is no chromium on PATH");

const querying = `import { TraceProcessor } from "jitprobe";
  async function main() {
    const trace = new Blob(['[{"pid":1,"tid":1,"ts":1,"dur":2,"ph":"X","name":"work"}]']);
    const processor = await TraceProcessor.create();
    await processor.load((await TraceProcessor.convert(trace, "perfetto")).blob);
    const numbers = "with recursive n(i) as (select 1 union all select i + 1 from n) ";
    const control = new AbortController();
    const options = { signal: control.signal, onProgress: () => control.abort() };
    const ending = await processor.query(numbers + "select count(*) from n", options).catch((e) => e);
    const long = numbers + "select name, count(*) from (select i from n limit 1000000), slice";
    return [typeof SharedArrayBuffer, ending.name, (await processor.query(long)).rows];
  }
  main().catch(String).then((result) => console.log("<<" + result + ">>"));`;

/** What the script logs between << and >>. */
async function resultOf(script, signal) {
  const esbuild = join(packageFolder, "node_modules/.bin/esbuild");
  run(esbuild, write("main.js", script), "--bundle", "--outfile=page.js");
  const page = join(folder, write("page.html", `<script src="page.js"></script>`));
  const options = [...chromiumOptions, "--enable-logging=stderr", `file://${page}`];
  const browser = spawn("chromium", options, { stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(browser, "exit");
  let result;
  try {
    for await (const line of createInterface({ input: browser.stderr, signal })) {
      result = /<<(.*)>>/.exec(line)?.[1];
      if (result !== undefined) break;
    }
  } finally {
    browser.kill();
    await exited;
  }
  return result;
}

test("a page converts, loads, cancels and queries", { timeout: 120_000 }, async ({ signal }) => {
  assert.equal(await resultOf(querying, signal), "undefined,AbortError,work,1000000");
});

test("a page instruments the modules that it streams", { timeout: 120_000 }, async ({ signal }) => {
  run("wat2wasm", write("twice.wat", `(func (export "twice") (param i32) (result i32) (i32.shl (local.get 0) (i32.const 1)))`));
  const url = `data:application/wasm;base64,${readFileSync(join(folder, "twice.wasm"), "base64")}`;
  const script = `import { instrumentOnLoad, startRecording, stopRecording, TraceProcessor } from "jitprobe";
    async function main() {
      startRecording();
      await instrumentOnLoad({ functions: ["tw*"], capture: "args,results" });
      (await WebAssembly.instantiateStreaming(fetch("${url}"))).instance.exports.twice(21);
      const processor = await TraceProcessor.create();
      await processor.load(new Blob([stopRecording()]));
      return (await processor.query("select name, int_value from probe_value")).rows;
    }
    main().catch(String).then((result) => console.log("<<" + result + ">>"));`;
  assert.equal(await resultOf(script, signal), "arg0,21,result0,42");
});
