// @ts-check
// Node.js runs this before the program, through NODE_OPTIONS. Were the addon named there itself,
// a Node.js that can't load it (with --no-addons, say) would not run the program at all.
"use strict";

// The program's modules are to be its own.
Reflect.deleteProperty(require.cache, __filename);

// Without WebAssembly, as under --jitless, there are no marks. Workers share the main thread's hooks.
if (typeof WebAssembly === "object" && require("worker_threads").isMainThread) {
  try {
    process.dlopen({ exports: {} }, `${__dirname}/node_agent.node`);
  } catch (/** @type {unknown} */ error) {
    const cause = error instanceof Error ? error.message : String(error);
    process.stderr.write(`jitprobe: wasm marks are not recorded in this Node.js: ${cause}\n`);
  }
}
