// Times a WebAssembly loop that calls a function.
const loopModule = Uint8Array.of(
  0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
  1, 8, 2, 0x60, 0, 0, 0x60, 1, 0x7f, 0,  // types: () -> () and (i32) -> ()
  2, 7, 1, 1, 0x6d, 1, 0x66, 0, 0,        // (import "m" "f" (func))
  3, 2, 1, 1,
  7, 7, 1, 3, 0x72, 0x75, 0x6e, 0, 1,     // (export "run" (func 1))
  10, 18, 1, 16, 0,
  0x03, 0x40, 0x10, 0,                    // loop: call f,
  0x20, 0, 0x41, 1, 0x6b, 0x22, 0,        //   count the parameter down,
  0x0d, 0, 0x0b, 0x0b,                    //   and repeat unless it is 0
);

export function nanosecondsPerCall(f: () => void, calls: number, rounds = 20): number {
  const loop = new WebAssembly.Instance(new WebAssembly.Module(loopModule), { m: { f } });
  const run = loop.exports.run as (calls: number) => void;

  // V8 optimizes during the first rounds. The median is a round after that.
  const times = Array.from({ length: rounds }, () => {
    const start = performance.now();
    run(calls / rounds);
    return ((performance.now() - start) * 1e6) / (calls / rounds);
  });
  return times.sort((a, b) => a - b)[rounds / 2] ?? NaN;
}
