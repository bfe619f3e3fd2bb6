// node fuzzed.mjs MODULE...
// Calls every export of modules from `wasm-opt -ttf`, and prints all that can be seen of them.
import { readFileSync } from "node:fs";

const show = (value) => (Object(value) === value && !Array.isArray(value) ? typeof value : value);

function attempt(action) {
  try {
    return [action()].flat().map(show).map(String).join();
  } catch (error) {
    return `threw ${error instanceof Error ? error.message : "an exception"}`;
  }
}

function host(name) {
  return (...values) => {
    console.log(name, values.map(show).map(String).join());
    if (name === "throw") throw new Error("from the host");
    return null;
  };
}

for (const file of process.argv.slice(2)) {
  const module = new WebAssembly.Module(readFileSync(file));
  const imports = {};
  for (const entry of WebAssembly.Module.imports(module)) {
    (imports[entry.module] ??= {})[entry.name] = host(entry.name);
  }
  const outcome = attempt(() => {
    for (const [name, value] of Object.entries(new WebAssembly.Instance(module, imports).exports)) {
      if (typeof value !== "function" || name.startsWith("jitprobe.")) continue;
      console.log(name, "=>", attempt(() => value(...Array(value.length).fill(null))));
    }
  });
  console.log("module", outcome);
}
