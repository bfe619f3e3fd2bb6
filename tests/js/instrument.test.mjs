// `jitprobe wasm instrument`, the connector and the reader together.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { command, folder, isInstalled, plainScript, run, skipUnless, write } from "./support.mjs";

skipUnless(isInstalled("wat2wasm"), "there is no wat2wasm on PATH");

const read = (name) => readFileSync(join(folder, name));
const instrumentWith = (...options) =>
  run(command, "wasm", "instrument", "in.wasm", "-o", "out.wasm", ...options).stderr;
/** These modules' functions are too small for the default. */
const instrument = (...options) =>
  instrumentWith(...options, ...(options.some((word) => /^--(functions|loops|at)/.test(word)) ? [] : ["--functions", "*"]));
const rows = (sql) => run(command, "query", "trace.jpt", sql, "--format", "csv").stdout.split("\n").slice(1, -1);

function assemble(fields) {
  const source = write("in.wat", `(module ${fields})`);
  run("wat2wasm", "--enable-all", "--debug-names", source, "-o", "in.wasm");
}

function printed() {
  const { stdout } = run(command, "print", "trace.jpt");
  const lines = stdout.replace(/^ *\S+ +\S+ +(mark 0x[4-7]\w{7} )?/gm, "");
  return lines.trimEnd().split("\n").join("; ");
}

const prelude = `
  const assert = require("assert");
  const bytes = require("fs").readFileSync("out.wasm");
  const load = (js) => new WebAssembly.Instance(new WebAssembly.Module(bytes), { js }).exports;
  const attempt = (call) => assert.throws(call);`;

/** The script must also pass when it is not recorded. */
function recorded(script) {
  run("node", write("app.cjs", prelude + script));
  run(command, "record", "--", "node", "app.cjs");
  return printed();
}

test("every way out of a function is an exit", () => {
  assemble(`
    (func $f (export "f") (param i32) (result i32 i32)
      (i32.const 1) (i32.const 2)
      (br_if 0 (i32.eqz (local.get 0)))
      (if (i32.eq (local.get 0) (i32.const 1)) (then (return (i32.const 3) (i32.const 4))))
      (if (i32.eq (local.get 0) (i32.const 2)) (then (return_call $tail))))
    (func $tail (result i32 i32) (i32.const 5) (i32.const 6) (br_table 0 0 (i32.const 0)))`);
  instrument();
  assert.equal(
    recorded(`assert.equal([0, 1, 2, 3].map(load().f).join(" "), "1,2 3,4 5,6 1,2");`),
    "enter f; exit f; ".repeat(3) + "enter tail; exit tail; enter f; exit f",
  );
});

const caughtInRecursion =
  "enter f; enter f; enter f; exception, unwinding f; exception, unwinding f; exit f";

test("an exception unwinds a recursion as far as its handler", () => {
  assemble(`(tag $t) (func $f (export "f") (param i32)
    (if (i32.eqz (local.get 0)) (then (throw $t)))
    (if (i32.eq (local.get 0) (i32.const 2))
      (then (try (do (call $f (i32.const 1))) (catch_all)))
      (else (try (do (call $f (i32.const 0))) (delegate 1)))))`);
  instrument();
  assert.equal(recorded("load().f(2);"), caughtInRecursion);
});

test("so does try_table, under the portable recorder", { skip: !isInstalled("jsc") }, () => {
  // The same function as above. wabt can't assemble this one.
  const body = "00 2000 45 0440 0800 0b 2000 4102 46 0440 1f40010200 4101 1000 0b 05 4100 1000 0b 0b";
  const head = "0061736d01000000 01080260017f00600000 03020100 0d03010001 07050101660000 0a230121";
  write("in.wasm", Buffer.from((head + body).replaceAll(" ", ""), "hex"));
  instrument();
  const script = `
    jitprobe.startRecording();
    new WebAssembly.Instance(new WebAssembly.Module(read("out.wasm", "binary"))).exports.f(2);
    writeFile("trace.jpt", jitprobe.stopRecording());`;
  run("jsc", plainScript, write("app.js", script));
  assert.equal(printed(), caughtInRecursion);
});

const reentrant = `
  (import "js" "back" (func $back (param i32)))
  (table (export "table") 2 funcref) (elem (i32.const 0) $f $hidden)
  (func $f (export "f") (param i32) (call $back (local.get 0)))
  (func $hidden (call $f (i32.const 0)))
  (func $trap (export "trap") (call $fail)) (func $fail unreachable)`;

test("a trap and a longjmp end where JavaScript catches them", () => {
  assemble(reentrant);
  instrument();
  assert.equal(
    recorded(`
      const e = load({ back(outer) { if (!outer) throw Infinity; attempt(e.table.get(1)); } });
      attempt(e.trap);
      e.f(1);`),
    "enter trap; enter fail; throw to JavaScript, unwinding fail, trap; enter f; " +
      "call from JavaScript; enter hidden; enter f; throw to JavaScript, unwinding f, hidden; exit f",
  );
});

test("exported functions still do for tables, globals and imports", () => {
  assemble(reentrant);
  instrument("--functions", "f");
  const script = `
    const e = load({ back() {} });
    assert.equal(e.table.get(0), e.f);
    assert.deepEqual([e.f.name, e.f.length, Object.isFrozen(e)], ["1", 1, true]);
    const table = new WebAssembly.Table({ element: "anyfunc", initial: 1 }, e.f);
    table.grow(1, e.f);
    table.set(0, e.trap);
    assert.deepEqual([table.get(0), table.get(1)], [e.trap, e.f]);
    assert.equal(table.constructor, WebAssembly.Table);
    assert.equal(new WebAssembly.Global({ value: "anyfunc" }, e.f).value, e.f);
    assert.throws(() => load({ back: e.trap }), WebAssembly.LinkError);
    load({ back: e.f }).f(0);`;
  assert.equal(recorded(script), "enter f; enter f; exit f; exit f");
});

test("each way to instantiate is connected", () => {
  assemble(`(func $f (export "f"))`);
  instrument();
  const script = `(async () => {
    (await WebAssembly.instantiate(bytes)).instance.exports.f();
    (await WebAssembly.instantiate(await WebAssembly.compile(bytes))).exports.f();
    const response = new Response(bytes, { headers: { "content-type": "application/wasm" } });
    const { instance, module } = await WebAssembly.instantiateStreaming(response);
    instance.exports.f();
    const vm = require("vm");
    const call = "new WebAssembly.Instance(workerData).exports.f()";
    vm.runInContext(call, vm.createContext({ workerData: module }));
    vm.runInNewContext(call, { workerData: module });
    const worker = "const { workerData } = require('worker_threads');" + call;
    new (require("worker_threads").Worker)(worker, { eval: true, workerData: module });
  })();`;
  assert.equal(recorded(script), Array(6).fill("enter f; exit f").join("; "));
});

test("a start function is left out, and marks in its callees are reported as missing", () => {
  assemble(`(func $start) (func $f (export "f")) (start $start)`);
  assert.match(instrument(), /left the start function unmarked/);
  assert.equal(recorded("load().f();"), "enter f; exit f");
  assert.equal(run(command, "print", "trace.jpt").stderr, "");

  assemble("(func $start (call $f)) (func $f) (start $start)");
  instrument();
  recorded("load();");
  assert.match(run(command, "print", "trace.jpt").stderr, /events are missing: .*start function/);
});

test("a program may subclass and replace the engine's classes", () => {
  assemble(`(func $f (export "f"))`);
  instrument();
  const script = `
    const { Instance, Module } = WebAssembly;
    class Own extends Instance {
      #calls = 0;
      get exports() { return this.#calls++, super.exports; }
    }
    new Own(new Module(bytes)).exports.f();
    WebAssembly.Instance = function (...args) { return new Instance(...args); };
    load().f();
    const inContext = "WebAssembly.instantiate(bytes) instanceof Promise";
    assert.ok(require("vm").runInNewContext(inContext, { bytes }));`;
  assert.equal(recorded(script), "enter f; exit f; enter f; exit f");
});

/** Puts a section of one annotation, in the first function, at the front of in.wasm. */
function annotate(name, offset, ...bytes) {
  const content = [name.length, ...Buffer.from(name), 1, 0, 1, offset, bytes.length, ...bytes];
  const module = read("in.wasm");
  const at = module.indexOf(Buffer.of(0x0a), module.indexOf("f"));
  const section = Buffer.of(0, content.length, ...content);
  write("in.wasm", Buffer.concat([module.subarray(0, at), section, module.subarray(at)]));
}

test("a branch hint stays on its branch", () => {
  assemble(`(func $f (export "f") (block (br_if 0 (i32.const 55))))`);
  annotate("metadata.code.branch_hint", 5, 1);
  instrument();
  const bytes = read("out.wasm");
  const [hints] = WebAssembly.Module.customSections(new WebAssembly.Module(bytes), "metadata.code.branch_hint");
  const { stdout } = run("wasm-objdump", "-d", "out.wasm");
  const body = parseInt(/(\w+) func\[0\]/.exec(stdout)[1], 16);
  const branch = parseInt(/(\w+): 0d 00 /.exec(stdout)[1], 16);
  assert.deepEqual([...new Uint8Array(hints)], [1, 0, 1, branch - body, 1, 1]);
});

test("an id of more than four bytes is read as V8 reads it", () => {
  assemble(`(func $f (export "f") nop)`);
  annotate("metadata.code.trace_inst", 1, 1, 2, 0, 0, 0x10, 0, 0, 0);
  write("out.wasm", read("in.wasm"));
  assert.equal(recorded("load().f();"), "mark 0x211 f");
  assert.match(run(command, "wasm", "inspect", "out.wasm").stdout, /nop +0x211\b/);
});

const counting = `(import "js" "unused" (func))
  (func $count (export "count") (param i32) (local i64) nop
    (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))`;
const countToTwo = "load({ unused() {} }).count(2);";

for (const form of ["calls", "metadata"]) {
  test(`loops and single instructions, as ${form}`, () => {
    assemble(counting);
    instrument("--as", form, "--functions", "1", "--loops", "--at", "c*t+0X4=0xAb");
    assert.equal(
      recorded(countToTwo),
      "enter count; mark 0xab; loop count+0x4; loop count+0x4; exit count",
    );
  });

  test(`marks that are there already stay in place, as ${form}`, () => {
    assemble(counting);
    instrument("--as", "metadata", "--at", "count+6=7");
    write("in.wasm", read("out.wasm"));
    instrument("--as", form);
    assert.equal(recorded(countToTwo), "enter count; mark 0x7; mark 0x7; exit count");
  });
}

test("metadata numbers functions either way", () => {
  assemble(counting);
  for (const [numbering, index] of [["v8", 0], ["spec", 1]]) {
    instrument("--as", "metadata", "--numbering", numbering, "--at", "count=258");
    const module = new WebAssembly.Module(read("out.wasm"));
    const [marks] = WebAssembly.Module.customSections(module, "metadata.code.trace_inst");
    assert.deepEqual([...new Uint8Array(marks)], [1, index, 1, 3, 4, 2, 1, 0, 0]);
  }
});

test("metadata makes no slice that could stay open", () => {
  assemble(`(func $f (export "f") (br_if 0 (i32.const 1)))`);
  assert.match(instrument("--as", "metadata"), /entry only.*the first in f;/);
  assert.equal(recorded("load().f();"), "call f");
});

test("only sections that would be wrong are dropped", () => {
  assemble(counting);
  const names = [".debug_line", "sourceMappingURL", "mine"];
  const sections = names.map((name) => Buffer.of(0, name.length + 1, name.length, ...Buffer.from(name)));
  write("in.wasm", Buffer.concat([read("in.wasm"), ...sections]));
  for (const [form, kept] of [["calls", ["mine"]], ["metadata", [".debug_line", "mine"]]]) {
    const messages = instrument("--as", form);
    const module = new WebAssembly.Module(read("out.wasm"));
    for (const name of names) {
      assert.equal(WebAssembly.Module.customSections(module, name).length > 0, kept.includes(name));
      assert.equal(messages.includes(name), !kept.includes(name));
    }
  }
});

test("bad input gets its cause, and leaves no file", () => {
  assemble(counting);
  instrument();
  write("cut.wasm", read("in.wasm").subarray(0, 30));
  write("component.wasm", Buffer.from("0061736d0d000100", "hex"));
  for (const [args, status, message] of [
    [["cut.wasm"], 1, /cut off.*0x|0x.*cut off/],
    [["component.wasm"], 1, /WebAssembly component/],
    [["in.wat"], 1, /text/],
    [["absent.wasm"], 1, /No such file/],
    [["."], 1, /Is a directory/],
    [["out.wasm"], 1, /instrumented already/],
    [["in.wasm", "--functions", "Cuont*"], 1, /nearest names are 'count'/],
    [["in.wasm", "--functions", "0"], 1, /only imported/],
    [["in.wasm", "--at", "count+5=1"], 1, /count\+0x5; the next one is at \+0x6/],
    [["in.wasm", "--at", "count=0x100000000"], 2, /32 bits/],
    [["in.wasm", "--as", "text"], 2, /calls or metadata/],
  ]) {
    const options = { cwd: folder, encoding: "utf8" };
    const result = spawnSync(command, ["wasm", "instrument", ...args, "-o", "no.wasm"], options);
    assert.match(result.stderr, message);
    assert.equal(result.status, status);
    assert.ok(!existsSync(join(folder, "no.wasm")));
  }
});

const loopAndTiny = `
  (func $tiny (export "tiny") (param i32) (result i32) (i32.add (local.get 0) (i32.const 1)))
  (func $loop (export "loop") (param i32)
    (loop (br_if 0 (i32.lt_u (local.tee 0 (call $tiny (local.get 0))) (i32.const 1000)))))`;

test("by default, what is too small to time is left out", () => {
  assemble(loopAndTiny);
  assert.match(instrumentWith(), /too small to time.*: 1 of 2/);
  assert.equal(recorded("load().loop(0);"), "enter loop; exit loop");
  assert.equal(instrumentWith("--functions", "*", "--exclude", "l*"), "");
  assert.equal(recorded("load().loop(999);"), "enter tiny; exit tiny");
  assert.match(instrumentWith("--exclude", "loop"), /too small to time/);
  assert.deepEqual(read("out.wasm"), read("in.wasm"));
});

test("a small export that calls anything keeps its slice", () => {
  assemble(`(func $leaf) (func $outer (export "outer") (call $leaf))`);
  assert.match(instrumentWith(), /too small to time.*: 1 of 2/);
  assert.equal(recorded("load().outer();"), "enter outer; exit outer");
});

test("counts are exact, and leave no events", () => {
  assemble(loopAndTiny);
  instrumentWith("--counts-only");
  recorded("load().loop(0);");
  assert.deepEqual(rows("select name, hits from probe_site where hits order by 2"), ["loop,1", "tiny,1000"]);
  assert.deepEqual(rows("select * from probe_hit"), []);
});

const newNode = process.env.JITPROBE_NEW_NODE;

test("calls that are suspended keep their own slices", { skip: !newNode }, () => {
  assemble(`(import "js" "sleep" (func $sleep (param i32)))
    (func $inner (param i32) (call $sleep (local.get 0)))
    (func $slow (export "slow") (param i32) (call $inner (local.get 0)) (call $inner (i32.const 0)))
    (func $fails (export "fails") (call $inner (i32.const 5)) (unreachable))
    (func $quick (export "quick"))`);
  instrument();
  const script = `
    const sleep = (ms) => (ms ? new Promise((wake) => setTimeout(wake, ms)) : undefined);
    const { slow, fails, quick } = load({ sleep: new WebAssembly.Suspending(sleep) });
    const calls = Array.from({ length: 20 }, (_, i) => WebAssembly.promising(slow)(i ? 21 : 201));
    quick();
    Promise.all([...calls, assert.rejects(WebAssembly.promising(fails)())]).then(quick);`;
  run(newNode, write("app.cjs", prelude + script));
  run(command, "record", "--", newNode, "app.cjs");
  assert.deepEqual(
    rows("select name, depth, count(*) from slice group by 1, 2"),
    ["fails,0,1", "inner,1,41", "quick,0,2", "slow,0,20"],
  );
  assert.deepEqual(rows("select dur >= 200e6 from slice where name = 'slow' limit 1"), ["1"]);
  assert.deepEqual(rows("select name, value from stats where name like 'slices%' and value"), ["slices_unwound,1"]);
});
