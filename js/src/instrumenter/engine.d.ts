// What Emscripten makes.

declare module "jitprobe-engine/instrumenter.js" {
  export default function createInstrumenter(options: {
    instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): void;
  }): Promise<{
    HEAPU8: Uint8Array;
    _jitprobe_buffer(size: number): number;
    _jitprobe_size(): number;
    _jitprobe_instrument(moduleSize: number): number;
  }>;
}

declare module "jitprobe-engine/instrumenter.wasm" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}
