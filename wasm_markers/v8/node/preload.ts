// Node.js runs this before the program, through NODE_OPTIONS. Were the addon named there itself,
// a Node.js that can't load it (with --no-addons, say) would not run the program at all.
import { ChildProcess } from "node:child_process";
import { createRequire, syncBuiltinESMExports } from "node:module";
import type V8 from "node:v8";
import vm from "node:vm";
import workerThreads, { isMainThread } from "node:worker_threads";

import { connect } from "jitprobe";

import { intercept } from "../../../js/src/connect_calls.js";
import { interceptLoading } from "../../../js/src/on_load.js";
import type { Instrumenter } from "../../../js/src/on_load.js";
import { realm } from "../../../js/src/realm.js";
import type { Realm } from "../../../js/src/realm.js";

type AddonLoader = typeof process & { dlopen(module: { exports: object }, path: string): void };

/** Has `jitprobe record` note the loss in the trace. See watch.cpp. */
function tellRecorder(): void {
  const recorder = Number(process.env["JITPROBE_RECORDER"]);
  try {
    if (recorder > 0) process.kill(recorder, "SIGURG");
  } catch {
    // It has ended, or belongs to another user.
  }
}

// The program's modules are to be its own.
Reflect.deleteProperty(require.cache, __filename);

const addon: Pick<Realm, "nativeMarker"> & { instrument?: Instrumenter } = {};

function captureMarks(): void {
  try {
    if (process.arch !== "x64") {
      throw new Error("they are captured on x86-64 only; use the npm package's startRecording()");
    }
    (process as AddonLoader).dlopen({ exports: addon }, `${__dirname}/node_agent.node`);
    if (addon.nativeMarker) realm().nativeMarker = addon.nativeMarker;
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    if (isMainThread) {
      process.stderr.write(`jitprobe: wasm marks are not recorded in this Node.js: ${cause}\n`);
      tellRecorder();
    }
  }
}

/** For `record --sample` and `--at`. See recorder/engines/node_agent.cpp. */
function announceCode(): void {
  // Setting a flag would then end the process.
  if (process.execArgv.some((flag) => /^--freeze[-_]flags/.test(flag))) return;
  try {
    // Each interpreted function then has a frame of its own name. Without a JIT, V8 refuses that.
    if (isMainThread && typeof WebAssembly === "object") {
      const v8 = createRequire(__filename)("node:v8") as typeof V8;
      v8.setFlagsFromString("--interpreted-frames-native-stack");
    }
    (process as AddonLoader).dlopen({ exports: {} }, `${__dirname}/code_agent.so`);
  } catch {
    // Its code is sampled without names.
  }
}

function connectRealm(api: object): void {
  const wanted = process.env["JITPROBE_WASM_FUNCTIONS"];
  if (wanted && addon.instrument) interceptLoading(api, addon.instrument, wanted);
  else connect(api);
}

const connectedContexts = new WeakSet();
const prototype = vm.Script.prototype;
const runInContext = Reflect.get(prototype, "runInContext");

/** Test runners load the program into a context, which has a WebAssembly of its own. */
function connectContext(context: vm.Context): void {
  if (connectedContexts.has(context)) return;
  try {
    connectedContexts.add(context);
    const api: unknown = runInContext.call(new vm.Script("this.WebAssembly"), context);
    if (api) connectRealm(api);
  } catch {
    // It is no context, or has something else under that name.
  }
}

function connectEverywhere(): void {
  if (typeof WebAssembly === "object") connectRealm(WebAssembly);
  intercept(vm, "createContext", {
    apply(create, self, args: unknown[]) {
      const context = create.apply(self, args) as vm.Context;
      connectContext(context);
      return context;
    },
  });
  // runInNewContext makes its context without the function above, and then comes here.
  intercept(prototype, "runInContext", {
    apply(run, self, args: unknown[]) {
      connectContext(args[0] as vm.Context);
      return run.apply(self, args);
    },
  });
}

/** Node.js 20's permission model ends a process that may not read this file. npm starts scripts here. */
function spareRestrictedChildren(): void {
  intercept(ChildProcess.prototype, "spawn", {
    apply(spawn, self, args: unknown[]) {
      const options = args[0] as { args?: unknown; envPairs?: string[] } | undefined;
      if (options?.envPairs && String(options.args).includes("--experimental-permission")) {
        const option = `--require ${JSON.stringify(__filename)}`;
        options.envPairs = options.envPairs.map((pair) => pair.replace(option, ""));
        tellRecorder();
      }
      return spawn.apply(self, args);
    },
  });
}

/** A Worker that has an environment of its own would not run this file. */
function reachAllWorkers(): void {
  const ours = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("JITPROBE_")));
  const option = `--require ${JSON.stringify(__filename)}`;
  intercept(workerThreads, "Worker", {
    construct(target, args: unknown[], newTarget) {
      const options = args[1] as { env?: unknown } | undefined;
      if (typeof options?.env === "object" && options.env !== null) {
        const own = (options.env as NodeJS.ProcessEnv)["NODE_OPTIONS"] ?? "";
        const env = { ...ours, ...options.env, NODE_OPTIONS: `${option} ${own}` };
        if (!own.includes(option)) args[1] = { ...options, env };
      }
      return Reflect.construct(target, args, newTarget) as object;
    },
  });
  syncBuiltinESMExports();
}

// Deno and Bun take NODE_OPTIONS too, and Deno ends a program that so much as reads a variable.
if (!("Deno" in globalThis) && !("Bun" in globalThis)) {
  // Without WebAssembly, as under --jitless, there are no marks.
  if (typeof WebAssembly === "object") captureMarks();
  if (process.env["JITPROBE_ANNOUNCING"]) announceCode();
  connectEverywhere();
  reachAllWorkers();
  spareRestrictedChildren();
}
