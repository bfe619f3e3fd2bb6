// A benchmark that marks its run and, inside it, each region of interest. After `./dev build`:
//
//   jitprobe record -- node build/examples/benchmark.cjs
//   jitprobe print trace.jpt
import { getTraceFunctions, region } from "jitprobe";

function countPrimesBelow(limit: number): number {
  const composite = new Uint8Array(limit);
  let count = 0;
  for (let n = 2; n < limit; n++) {
    if (composite[n]) continue;
    count++;
    for (let multiple = n * n; multiple < limit; multiple += n) composite[multiple] = 1;
  }
  return count;
}

const [startBenchmark, stopBenchmark] = getTraceFunctions([0x1001, 0x1002]);

startBenchmark();
for (let limit = 100; limit <= 1_000_000; limit *= 10) {
  const primes = region("ROI", () => countPrimesBelow(limit));
  console.log(`${primes} primes below ${limit}`);
}
stopBenchmark();
