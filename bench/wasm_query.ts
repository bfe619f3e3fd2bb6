// node wasm_query.cjs PACKAGE TRACE SQL runs a query in the built npm package's trace processor.
import { createReadStream } from "node:fs";
import { createRequire } from "node:module";

import type * as Package from "jitprobe";

async function main(folder = "", trace = "", sql = ""): Promise<void> {
  const { TraceProcessor } = createRequire(__filename)(folder) as typeof Package;
  const processor = await TraceProcessor.create();
  await processor.load(createReadStream(trace, { highWaterMark: 1 << 20 }));
  console.log(await processor.query(sql));
  await processor.close();
}

void main(...process.argv.slice(2));
