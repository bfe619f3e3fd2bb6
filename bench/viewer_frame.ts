// Usage: viewer_frame COMMAND TRACE PACKAGE_FOLDER
// Prints the mean nanoseconds in which the viewer draws a frame while a user zooms and pans.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

import type * as Playwright from "playwright-core";

const [command = "", trace = "", packageFolder = ""] = process.argv.slice(2);
const KEYS = "wwwddaasss".repeat(3);

/** Runs in the page. Reading a pixel makes the canvas do the drawing that it has put off. */
function timeFrames(): number[] {
  const times: number[] = [];
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (draw) =>
    request((now) => {
      const start = performance.now();
      draw(now);
      document.querySelector("canvas")?.getContext("2d")?.getImageData(0, 0, 1, 1);
      times.push(performance.now() - start);
    });
  return times;
}

async function measure(url: string): Promise<number> {
  const { chromium } = createRequire(`${packageFolder}/`)("playwright-core") as typeof Playwright;
  const browser = await chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  try {
    const page = await browser.newPage();
    await page.goto(url);
    const drawn = page.locator("canvas[aria-busy=false]");
    await drawn.waitFor({ timeout: 300_000 });
    const frames = await page.evaluateHandle(timeFrames);
    for (const key of KEYS) {
      await page.keyboard.press(key);
      await drawn.waitFor();
    }
    const times = await frames.jsonValue();
    return (times.reduce((sum, time) => sum + time) / times.length) * 1e6;
  } finally {
    await browser.close();
  }
}

const server = spawn(command, ["view", "--no-open", trace], { stdio: ["ignore", "pipe", "inherit"] });
void once(createInterface(server.stdout), "line")
  .then(async ([url]) => console.log(await measure(String(url))))
  .finally(() => server.kill());
