import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";

import { assertWholeWorkload, isInstalled, plainScript, skipUnless } from "./support.mjs";
import { chromiumOptions, workload, write } from "./support.mjs";

skipUnless(isInstalled("chromium"), "there is no chromium on PATH");

const page = `<!doctype html><meta charset="utf-8"><script src="jitprobe.js"></script><script>
  jitprobe.startRecording();
  ${workload}
  fetch("trace", { method: "POST", body: jitprobe.stopRecording() });
</script>`;

test("a page in Chromium saves a trace", { timeout: 120_000 }, async ({ signal }) => {
  const server = createServer(async (request, response) => {
    if (request.method === "POST") server.emit("trace", await buffer(request));
    response.end(request.url === "/jitprobe.js" ? readFileSync(plainScript) : page);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/`;
  const browser = spawn("chromium", [...chromiumOptions, url], { stdio: "ignore" });
  const exited = once(browser, "exit");
  try {
    const [trace] = await once(server, "trace", { signal });
    assertWholeWorkload(write("trace.jpt", trace));
  } finally {
    browser.kill();
    server.close();
    await exited;
  }
});
