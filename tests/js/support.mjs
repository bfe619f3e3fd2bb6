import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const packageFolder = fileURLToPath(new URL("../../js", import.meta.url));
export const plainScript = join(packageFolder, "dist/jitprobe.js");
export const command = process.env.JITPROBE_COMMAND;

/** Tells CTest that the whole file was skipped. */
export function skipUnless(condition, reason) {
  if (condition) return;
  console.log(`skipped: ${reason}`);
  process.exit(77);
}

export function isInstalled(program) {
  return process.env.PATH.split(":").some((path) => existsSync(join(path, program)));
}

skipUnless(existsSync(plainScript), "./dev build makes the package");

/** A user's project, with the package installed. */
export const folder = mkdtempSync(join(tmpdir(), "jitprobe-js-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
mkdirSync(join(folder, "node_modules"));
symlinkSync(packageFolder, join(folder, "node_modules/jitprobe"));

export const chromiumOptions = [
  "--headless",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  `--user-data-dir=${join(folder, "profile")}`,
  ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];

export function skipWithoutWebAssembly() {
  const engine = join(packageFolder, "../build-wasm/bin/engine.wasm");
  skipUnless(existsSync(engine), "./dev build makes the WebAssembly, with micromamba");
}

export function write(name, content) {
  writeFileSync(join(folder, name), content);
  return name;
}

export function run(program, ...args) {
  const result = spawnSync(program, args, { cwd: folder, encoding: "utf8", maxBuffer: 2 ** 28 });
  assert.equal(result.status, 0, `${result.error ?? ""}${result.stdout}${result.stderr}`);
  return result;
}

/** What `jitprobe print` makes of a trace. A mark's label is its name, or else its id. */
export function readTrace(name) {
  const { stdout, stderr } = run(command, "print", name);
  const marks = Array.from(stdout.matchAll(/^ *([\d.]+) .*? mark (0x\w+) ?(.*)$/gm), (match) => ({
    seconds: Number(match[1]),
    id: Number(match[2]),
    label: match[3] || match[2],
  }));
  return { marks, labels: marks.map(({ label }) => label), warnings: stderr };
}

/** Uses every kind of marker, given the global `jitprobe`, and fills several chunks. */
export const workload = `
  const [first, last] = jitprobe.getTraceFunctions([0x1001, 0xffffffff]);
  const { "größe 😀": hot } = jitprobe.getMarkers({ "größe 😀": 7 });
  new WebAssembly.Table({ element: "anyfunc", initial: 1 }).set(0, hot);
  first();
  jitprobe.region("loop", () => { for (let i = 0; i < 10000; i++) hot(); });
  last();
`;

export const workloadLabels = [
  "START_BENCHMARK",
  "START_loop",
  ...Array(10000).fill("größe 😀"),
  "STOP_loop",
  "0xffffffff",
];

export function assertWholeWorkload(name) {
  const { labels, warnings } = readTrace(name);
  assert.deepEqual(labels, workloadLabels);
  assert.equal(warnings, "");
}
