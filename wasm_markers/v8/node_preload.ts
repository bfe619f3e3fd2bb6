// Node.js runs this before the program, through NODE_OPTIONS. Were the addon named there itself,
// a Node.js that can't load it (with --no-addons, say) would not run the program at all.
import vm from "node:vm";
import { isMainThread } from "node:worker_threads";

import { connect } from "jitprobe";

import { realm } from "../../js/src/realm.js";
import type { Realm } from "../../js/src/realm.js";

type AddonLoader = typeof process & { dlopen(module: { exports: object }, path: string): void };

/** Has `jitprobe record` note the loss in the trace. See node_watch.cpp. */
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

// Without WebAssembly, as under --jitless, there are no marks.
if (typeof WebAssembly === "object") {
  try {
    const exports: Pick<Realm, "nativeMarker"> = {};
    (process as AddonLoader).dlopen({ exports }, `${__dirname}/node_agent.node`);
    if (exports.nativeMarker) realm().nativeMarker = exports.nativeMarker;
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    if (isMainThread) {
      process.stderr.write(`jitprobe: wasm marks are not recorded in this Node.js: ${cause}\n`);
      tellRecorder();
    }
  }
}

connect();
// Test runners load the program into a context, which has a WebAssembly of its own.
vm.createContext = new Proxy(vm.createContext, {
  apply(create, _, args: unknown[]) {
    const context = Reflect.apply(create, vm, args) as vm.Context;
    try {
      connect(vm.runInContext("this.WebAssembly", context) as typeof WebAssembly | undefined);
    } catch {
      // The sandbox hides it, or has something else under that name.
    }
    return context;
  },
});
