// node cpu_profile.cjs FILE prints "SAMPLES NAME" for each WebAssembly function in a profile of V8.
import { readFileSync } from "node:fs";

interface Profile {
  nodes: { hitCount?: number; callFrame: { functionName: string; url: string } }[];
}

const { nodes } = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8")) as Profile;
for (const { hitCount = 0, callFrame } of nodes) {
  const isFunction = callFrame.url.startsWith("wasm:") && !/^(js-to-wasm|wasm-to-js)/.test(callFrame.functionName);
  if (isFunction) console.log(hitCount, callFrame.functionName.replace(/^\$/, ""));
}
