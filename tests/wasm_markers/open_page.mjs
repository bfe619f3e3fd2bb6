// node open_page.mjs COMMAND... serves the working directory on loopback, and has the Chromium that
// COMMAND starts run page.js as a module. Prints that module's default export.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, resolve } from "node:path";
import process from "node:process";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers";

const page = `<script type="module">
  const report = (path, body) => fetch(path, { method: "POST", body: String(body) });
  import("/page.js").then((page) => report("/done", page.default ?? ""), (error) => report("/failed", error));
</script>`;

let status = 1;
const server = createServer(async (request, response) => {
  const name = basename(request.url ?? "");
  if (request.method === "POST") {
    process.stdout.write(await text(request));
    status = name === "done" ? 0 : 1;
    browser.kill();
  } else {
    const type = name.endsWith(".wasm") ? "application/wasm" : name ? "text/javascript" : "text/html";
    response.setHeader("Content-Type", type);
    response.write(name ? await readFile(name).catch(() => "") : page);
  }
  response.end();
});
await once(server.listen(0, "127.0.0.1"), "listening");

const [command, ...options] = process.argv.slice(2);
const browser = spawn(
  command,
  [
    ...options,
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    `--user-data-dir=${resolve("profile")}`,
    // It stays off the network.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    `http://127.0.0.1:${server.address().port}/`,
  ],
  { stdio: ["ignore", "ignore", "pipe"] },
);
browser.stderr.pipe(process.stderr);
setTimeout(() => browser.kill("SIGKILL"), 90_000).unref();
// Its stderr closes when the last of its processes has ended.
await once(browser, "close");
process.exit(status);
