import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { command, folder, isInstalled, packageFolder, run, skipUnless, write } from "./support.mjs";

skipUnless(isInstalled("chromium"), "there is no chromium on PATH");
skipUnless(existsSync(join(packageFolder, "dist/viewer")), "./dev build makes the viewer");

const { chromium } = createRequire(join(packageFolder, "package.json"))("playwright-core");
const browser = await chromium.launch({
  executablePath: run("which", "chromium").stdout.trim(),
  args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});

const examples = join(dirname(command), "../examples");
const both = `"$0"/regex_jit && node "$0"/benchmark.cjs`;
run(command, "record", "-o", "demo.jpt", "--", "sh", "-c", both, examples);
const server = spawn(command, ["view", "--no-open", "demo.jpt"], { cwd: folder });
const [line] = await once(createInterface(server.stdout), "line");
const url = new URL(/http:\S+/.exec(line)[0]);

after(async () => {
  server.kill();
  await browser.close();
});

const button = (page, name) => page.getByRole("button", { name, exact: true });
const tab = (page, name) => page.getByRole("tab", { name }).click();
const drawn = (page) => page.locator("canvas[aria-busy=false]").waitFor();
const cells = (page, column) => page.locator(`.result:visible td:nth-child(${column})`).allTextContents();

async function visit(t, address = url) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 680 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error));
  page.on("request", (request) => {
    const { protocol, origin } = new URL(request.url());
    if (protocol.startsWith("http") && origin !== address.origin) faults.push(request.url());
  });
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(String(address));
  return page;
}

/** Into the static folder, with no server. */
async function drop(t, name, content) {
  const page = await visit(t, pathToFileURL(join(packageFolder, "dist/viewer/index.html")));
  const dataTransfer = await page.evaluateHandle(
    ([name, base64]) => {
      const transfer = new globalThis.DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
      return transfer;
    },
    [name, Buffer.from(content).toString("base64")],
  );
  await page.getByText("Drop a trace here").dispatchEvent("drop", { dataTransfer });
  return page;
}

async function span(page) {
  await drawn(page);
  const [start, end] = (await page.locator("canvas").getAttribute("aria-label")).match(/-?\d+/g);
  return { start: Number(start), length: end - start };
}

async function clickLane(page, title, time) {
  const { start, length } = await span(page);
  const canvas = await page.locator("canvas").boundingBox();
  const label = await page.locator(".lanes").getByText(title, { exact: true }).last().boundingBox();
  await page.mouse.click(canvas.x + ((time - start) / length) * canvas.width, label.y + 10);
}

async function focus(page) {
  const before = await page.locator("canvas").getAttribute("aria-label");
  await page.keyboard.press("f");
  await page.locator(`canvas:not([aria-label="${before}"])`).waitFor();
}

async function ask(page, sql) {
  await tab(page, "SQL");
  await page.getByLabel("SQL").fill(sql);
  await button(page, "Run").click();
}

function native(trace, sql) {
  return JSON.parse(run(command, "query", trace, sql, "--format", "json").stdout);
}

async function download(page, title) {
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, title).click()]);
  return readFileSync(await file.path());
}

async function screenshot(page, name) {
  if (!process.env.JITPROBE_SCREENSHOTS) return;
  await drawn(page);
  await page.screenshot({ path: join(process.env.JITPROBE_SCREENSHOTS, `${name}.png`) });
}

test("keys and the mouse zoom and pan", async (t) => {
  const page = await visit(t);
  const whole = await span(page);
  assert.equal(await page.title(), "demo.jpt · jitprobe");
  assert.equal(await page.getByRole("alert").count(), 0);
  await page.keyboard.type("ww");
  const zoomed = await span(page);
  assert.ok(zoomed.length < whole.length * 0.6);
  await page.keyboard.press("d");
  assert.ok((await span(page)).start > zoomed.start);
  await page.keyboard.type("aa");
  assert.ok((await span(page)).start < zoomed.start);
  await page.keyboard.type("sss");
  assert.deepEqual(await span(page), whole);

  await page.mouse.move(700, 150);
  await page.mouse.wheel(0, -400);
  await page.locator(`canvas:not([aria-label*="from ${whole.start} "])`).waitFor();
  const before = await span(page);
  await page.mouse.down();
  await page.mouse.move(600, 150);
  await page.mouse.up();
  assert.ok((await span(page)).start > before.start);
});

test("stepping through hits shows values, changes, code and a plot", async (t) => {
  const page = await visit(t);
  await drawn(page);
  await page.keyboard.type("..");
  await page.getByText("compiled in 12ms").waitFor();
  await page.keyboard.type(".");
  await page.getByText("Hit 2 ·").waitFor();
  assert.equal(await page.locator("mark").count(), 0);
  await page.keyboard.type(">><");
  await page.getByText("Hit 3 ·").waitFor();
  const [first, second] = native(
    "demo.jpt",
    "select int_value as v from probe_value where name = 'rax' and hit_id in (2, 3)",
  );
  const rax = page.locator("tr", { has: button(page, "Plot rax") }).locator("mark");
  assert.match(await rax.textContent(), new RegExp(` ${second.v}$`));
  assert.match(await rax.getAttribute("title"), new RegExp(` ${first.v}$`));
  await page.locator(".disassembly .current").first().waitFor();
  assert.match(await page.locator(".disassembly").textContent(), /ret/);

  await button(page, "Plot rax").click();
  await page.getByText("rax at new states").waitFor();
  const [{ time, length }] = native(
    "demo.jpt",
    `select h.ts - start_ts as time, s.dur as length from probe_hit h, slice s, trace_bounds
     where h.id = 3 and s.id = 0`,
  );
  while ((await span(page)).length > 20 * length) await focus(page);
  await clickLane(page, "Slices", time);
  await page.getByRole("heading", { name: "search" }).waitFor();
  await focus(page);
  await clickLane(page, "rax at new states", time);
  await page.getByText(/Hit [23] ·/).waitFor();
  await page.locator(".disassembly .current").first().waitFor();
  await screenshot(page, "light");
  await button(page, "Dark theme").click();
  await screenshot(page, "dark");
});

test("the lane and the byte that changed are highlighted", async (t) => {
  run(command, "record", "-o", "lanes.jpt", "--", join(dirname(command), "../tests/viewer_lanes"));
  const page = await drop(t, "lanes.jpt", readFileSync(join(folder, "lanes.jpt")));
  await drawn(page);
  await page.keyboard.type("..");
  await page.getByText("Hit 1 ·").waitFor();
  await button(page, "f32").click();
  assert.deepEqual(await page.locator(".parts").first().locator("*").allTextContents(), ["1", "2", "3.5", "4"]);
  assert.deepEqual(await page.locator("mark").allTextContents(), ["3.5", "60"]);
  await screenshot(page, "lanes");
});

test("hot paths, SQL, the theme and a download", async (t) => {
  const page = await visit(t);
  await tab(page, "Hot paths");
  await button(page, "Regions").click();
  await button(page, "p99_ns").waitFor();
  await button(page, "count").click();
  assert.deepEqual(await cells(page, 1), ["ROI", "BENCHMARK"]);
  await button(page, "count").click();
  assert.deepEqual(await cells(page, 1), ["BENCHMARK", "ROI"]);
  for (const [name, column] of [["Sites", "hits"], ["Transitions", "from"], ["Chains", "chain"]]) {
    await button(page, name).click();
    await button(page, column).waitFor();
    assert.ok((await cells(page, 1)).some((text) => text.includes("new states")));
  }
  await screenshot(page, "hot_paths");

  await ask(page, "select nothing_here");
  await page.getByRole("alert").getByText("nothing_here").waitFor();
  await ask(page, "with recursive n(i) as (select 1 union all select i from n) select count(*) from n");
  await button(page, "Cancel").click();
  await page.getByText("Cancelled.").waitFor();
  await ask(page, "select 9223372036854775807 as most");
  await button(page, "most").waitFor();
  assert.deepEqual(await cells(page, 1), ["9223372036854775807"]);

  await button(page, "Dark theme").click();
  await page.locator("html[data-theme=dark]").waitFor();
  run(command, "convert", "demo.jpt", "-o", "demo.pftrace");
  assert.deepEqual(await download(page, "Download Perfetto"), readFileSync(join(folder, "demo.pftrace")));
});

test("the flame graph merges stacks, and zooms", async (t) => {
  const slice = (name, ts, dur) => ({ ph: "X", pid: 1, tid: 1, name, ts, dur });
  const events = [slice("a", 0, 10), slice("b", 1, 4), slice("a", 20, 10), slice("b", 21, 2), slice("b", 40, 5)];
  const page = await drop(t, "stacks.json", JSON.stringify(events));
  const frames = () => page.locator(".flames button").allTextContents();
  await tab(page, "Flame graph");
  await button(page, "All · 25 µs").waitFor();
  assert.deepEqual(await frames(), ["All · 25 µs", "a · 20 µs", "b · 6 µs", "b · 5 µs"]);
  await screenshot(page, "flame_graph");
  await button(page, "a · 20 µs").click();
  assert.deepEqual(await frames(), ["a · 20 µs", "b · 6 µs"]);

  const demo = await visit(t);
  await tab(demo, "Flame graph");
  await demo.getByRole("button", { name: /^search/ }).waitFor();
  assert.equal(await demo.locator(".flames button").count(), 2, "regions are left out");
});

test("a click finds the right slice among many of other threads", async (t) => {
  const slice = (tid, name, ts, dur) => ({ ph: "X", pid: 1, tid, name, ts, dur });
  const events = Array.from({ length: 5000 }, (_, i) => slice(2, "busy", i, 0.5));
  events.push(slice(1, "early", 100, 2000), slice(1, "late", 3000, 1000));
  const page = await drop(t, "many.json", JSON.stringify(events));
  await clickLane(page, "Slices", 3_500_000);
  await page.getByRole("heading", { name: "late" }).waitFor();
  await page.mouse.move(500, 100);
  await page.keyboard.type("wwwwww");
  await clickLane(page, "Slices", (await span(page)).start + 100_000);
  await page.getByRole("heading", { name: "early" }).waitFor();
});

test("a counter is drawn, and holds its value until the next", async (t) => {
  const sample = (ts, bytes) => ({ ph: "C", pid: 1, name: "heap", ts, args: { bytes } });
  const spike = [sample(100, 5), sample(100.001, 90), sample(100.002, 20)];
  const page = await drop(t, "counter.json", JSON.stringify([sample(0, 10), ...spike, sample(1000, 40)]));
  const valueAt = async (time, expected) => {
    await clickLane(page, "heap bytes", time);
    await page.getByRole("row", { name: `value ${expected}`, exact: true }).waitFor();
  };
  const isCurveInMiddle = () =>
    page.locator("canvas").evaluate((canvas) => {
      const { data } = canvas.getContext("2d").getImageData(canvas.width / 2, 46, 1, 44);
      return data.some((alpha, i) => i % 4 === 3 && alpha > 100);
    });
  await valueAt(500_000, 20);
  await valueAt(50_000, 10);
  await screenshot(page, "counter");

  await page.mouse.move(700, 100);
  await page.keyboard.type("wwwwww");
  const { start, length } = await span(page);
  assert.ok(start > 101_000 && start + length < 1_000_000, "no sample is in sight");
  assert.ok(await isCurveInMiddle());
  await valueAt(start + length / 2, 20);
});

test("text from a trace is never markup", async (t) => {
  const text = `<img src=x onerror="document.title='run'">`;
  const page = await drop(t, text, JSON.stringify([
    { ph: "M", pid: 1, tid: 1, name: "thread_name", args: { name: text } },
    { ph: "X", pid: 1, tid: 1, ts: 0, dur: 10, name: text, args: { [text]: text } },
  ]));
  await clickLane(page, "Slices", 5000);
  await page.getByRole("heading", { name: text, level: 2 }).waitFor();
  for (const name of ["Hot paths", "Flame graph"]) {
    await tab(page, name);
    await page.getByRole("tabpanel").getByText(text).first().waitFor();
    assert.equal(await page.locator("img").count(), 0);
  }
  assert.ok((await page.locator(".lanes").textContent()).includes(text));
  assert.equal(await page.title(), `${text} · jitprobe`);
});

test("a cut-off file says so, and one that is no trace leaves the page usable", async (t) => {
  const whole = readFileSync(join(folder, "demo.jpt"));
  const page = await drop(t, "noise", Buffer.alloc(999, 0xfe));
  await page.getByRole("alert").waitFor();
  const cut = write("cut.jpt", whole.subarray(0, whole.length - 700));
  await page.locator("input[type=file]").setInputFiles(join(folder, cut));
  await page.getByRole("alert").getByText("missing bytes: 700").waitFor();
  await screenshot(page, "cut_off");
});

function sampleTest(name, path, check) {
  const file = join(packageFolder, "../../shared/samples", path);
  test(name, { skip: !existsSync(file) && "there is no sample" }, async (t) => {
    const page = await drop(t, name, readFileSync(file));
    await drawn(page);
    await screenshot(page, name);
    await check(page, file);
  });
}

async function selectLongestTurn(page, file) {
  const [{ cpu, time, tid }] = native(
    file,
    `select cpu, ts - b.start_ts + dur / 2 as time, tid from sched join thread using (utid), trace_bounds b
     where utid != 0 order by dur desc limit 1`,
  );
  await clickLane(page, `CPU ${cpu}`, time);
  await page.getByRole("heading", { name: String(tid), level: 2 }).waitFor();
}

sampleTest("fuchsia", "fuchsia/example_benchmark.json", async (page, file) => {
  await selectLongestTurn(page, file);
  const [{ name }] = native(file, "select name from slice_total order by total_dur desc limit 1");
  await tab(page, "Hot paths");
  await button(page, "total_ns").click();
  assert.equal((await cells(page, 1))[0], name);
});

sampleTest("rawtrace", "rawtrace/linux_small.sys", async (page, file) => {
  await selectLongestTurn(page, file);
  assert.match(String(await download(page, "Download systrace")), /sched_switch: prev_comm=/);
});

test("samples have a lane, a listing, a table and a flame graph", async (t) => {
  const script = join(packageFolder, "../tests/samples/programs/split.js");
  const { stderr } = spawnSync(command, ["record", "--sample", "-o", "sampled.jpt", "--", "node", script], { cwd: folder });
  if (stderr.includes("perf_event_open")) return t.skip(String(stderr));
  const [sample] = native("sampled.jpt", `
    select ts - (select start_ts from trace_bounds) as time from perf_sample
    where kind = 'generated' limit 1 offset 300`);
  const page = await drop(t, "sampled.jpt", readFileSync(join(folder, "sampled.jpt")));
  await drawn(page);
  const { start, length } = await span(page);
  const canvas = await page.locator("canvas").boundingBox();
  const lane = await page.locator(".lanes").getByText("Samples", { exact: true }).first().boundingBox();
  await page.mouse.click(canvas.x + ((sample.time - start) / length) * canvas.width, lane.y + 10);
  await page.locator(".disassembly .current").waitFor();
  assert.match(await page.getByLabel("Stack").textContent(), /^(sixty|thirty|ten) .*rounds /);
  assert.match(await page.getByLabel("Registers").textContent(), /^rax0x.*r150x/);
  assert.match(await page.locator(".disassembly .current .share").textContent(), /^[\d.]+%$/);
  await screenshot(page, "sample");

  await tab(page, "Hot paths");
  await page.locator(".result").waitFor();
  assert.deepEqual((await cells(page, 1)).slice(0, 2).map((name) => name.split(" ")[0]), ["sixty", "thirty"]);
  await tab(page, "Flame graph");
  await page.locator(".flames button", { hasText: /^sixty / }).first().waitFor();
  await button(page, "Slices").click();
  await page.getByText("There are no slices.").waitFor();
});
