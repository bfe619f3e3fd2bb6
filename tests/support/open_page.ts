// node open_page.cjs COMMAND... serves the working directory on loopback, and has the Chromium that
// COMMAND starts run page.js as a module. Prints the title that this gives the page.
import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, extname, resolve } from "node:path";
import { text } from "node:stream/consumers";

const PAGE = `<script type="module">
  const report = (path, body) => fetch(path, { method: "POST", body: String(body) });
  import("/page.js").then(() => report("/done", document.title), (error) => report("/failed", error));
</script>`;
const TYPES: Record<string, string> = { ".js": "text/javascript", ".wasm": "application/wasm" };
const OFF_THE_NETWORK = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
const TIME_LIMIT_MS = 90_000;

async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const name = basename(request.url ?? "");
  if (request.method === "POST") {
    process.stdout.write(await text(request));
    server.emit("reported", name === "done");
  } else {
    response.setHeader("Content-Type", TYPES[extname(name)] ?? "text/html");
    // An isolated page has a finer clock.
    response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
    response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
    response.write(name ? await readFile(name).catch(() => "") : PAGE);
  }
  response.end();
}

function openBrowser(): void {
  const [command = "chromium", ...options] = process.argv.slice(2);
  const { port } = server.address() as AddressInfo;
  options.push("--headless", "--disable-gpu", "--no-first-run", ...OFF_THE_NETWORK);
  options.push(`--user-data-dir=${resolve("profile")}`, `http://127.0.0.1:${port}/`);
  const browser = spawn(command, options, { stdio: ["ignore", "ignore", "pipe"] });
  browser.stderr.pipe(process.stderr);

  let status = 1;
  server.on("reported", (done: boolean) => {
    status = done ? 0 : 1;
    browser.kill();
  });
  setTimeout(() => browser.kill("SIGKILL"), TIME_LIMIT_MS);
  // Its stderr closes when the last of its processes has ended.
  browser.on("close", () => process.exit(status));
}

const server = createServer((request, response) => void respond(request, response));
server.listen(0, "127.0.0.1", openBrowser);
