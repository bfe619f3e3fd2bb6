// Like its neighbours, it spends 60, 30 and 10 parts of its time in three loops that are alike. Each
// turn waits for the one before, so it takes the same time wherever the loop lies.
const fs = globalThis.Deno ? null : require("fs");

function sixty(x, n) { for (let i = 0; i < n; i++) x = Math.imul(Math.imul(x, x) | 1, 77) ^ i; return x; }
function thirty(x, n) { for (let i = 0; i < n; i++) x = Math.imul(Math.imul(x, x) | 1, 77) ^ i; return x; }
function ten(x, n) { for (let i = 0; i < n; i++) x = Math.imul(Math.imul(x, x) | 1, 77) ^ i; return x; }

function rounds(loops) {
  let x = 1;
  for (let round = 0; round < 100; round++) {
    for (const [i, parts] of [6, 3, 1].entries()) x = Reflect.apply(loops[i], null, [x & 0xffff, parts * 310_000]);
  }
  return x;
}

const wasm = fs && process.argv[2];
const instance = wasm && new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(wasm)));
console.log(rounds(wasm ? Object.values(instance.exports) : [sixty, thirty, ten]));
