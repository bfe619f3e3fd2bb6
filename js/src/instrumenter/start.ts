// The instrumenter of `jitprobe wasm instrument`, built as WebAssembly. See page_bridge.cpp.
import createInstrumenter from "jitprobe-engine/instrumenter.js";
import bytes from "jitprobe-engine/instrumenter.wasm";

import type { Instrumenter } from "../on_load.js";

export async function startInstrumenter(): Promise<Instrumenter> {
  const module = await WebAssembly.compile(bytes);
  const engine = await createInstrumenter({
    instantiateWasm: (imports, receive) => void WebAssembly.instantiate(module, imports).then(receive),
  });
  return (input, options) => {
    const text = new TextEncoder().encode(options);
    const address = engine._jitprobe_buffer(input.length + text.length);
    engine.HEAPU8.set(input, address);
    engine.HEAPU8.set(text, address + input.length);
    const isDone = engine._jitprobe_instrument(input.length);
    const size = engine._jitprobe_size();
    const start = engine._jitprobe_buffer(size);
    const result = engine.HEAPU8.slice(start, start + size);
    if (!isDone) throw new Error(new TextDecoder().decode(result));
    return result;
  };
}
