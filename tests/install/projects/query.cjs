const { readFileSync } = require("node:fs");
const { TraceProcessor, region } = require("jitprobe");

region("query", async () => {
  const processor = await TraceProcessor.create();
  await processor.parse(readFileSync("trace.jpt"));
  await processor.notifyEof();
  const { rows } = await processor.query("select name from slice");
  console.log(rows.join());
  await processor.close();
});
