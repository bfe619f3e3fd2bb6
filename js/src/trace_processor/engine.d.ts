// What Emscripten and js/build.sh make.

declare module "jitprobe-engine/engine.js" {
  export interface Engine {
    HEAPU8: Uint8Array;
    addFunction(callback: (...operands: number[]) => boolean, signature: string): number;
    _jitprobe_open(reply: number): void;
    _jitprobe_request_buffer(size: number): number;
    _jitprobe_request(kind: number): void;
  }
  export default function createEngine(options: {
    instantiateWasm(
      imports: WebAssembly.Imports,
      receive: (instance: WebAssembly.Instance) => void,
    ): void;
  }): Promise<Engine>;
}

declare module "jitprobe-engine/engine.wasm" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}

/** worker.ts with the engine, as one script that defines `worker`. */
declare module "jitprobe-worker" {
  const source: string;
  export default source;
}
