// node resvg.mjs PACKAGE MODULE [ZOOM]
// Draws a picture under resvg's own loader. Prints its size and hash, then a parser's error.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, file, zoom = 1] = process.argv.slice(2);
const { initWasm, Resvg } = await import(pathToFileURL(`${folder}/index.mjs`));
await initWasm(readFileSync(file));

const image = new Resvg(`
  <svg xmlns="http://www.w3.org/2000/svg" width="48" height="32">
    <linearGradient id="g"><stop stop-color="red"/><stop offset="1" stop-color="blue"/></linearGradient>
    <filter id="f"><feGaussianBlur stdDeviation="1"/></filter>
    <circle cx="16" cy="16" r="12" fill="url(#g)" filter="url(#f)"/>
    <path d="M4 28 C 20 0, 30 40, 44 4" stroke="green" stroke-dasharray="3 1" fill="none"/>
  </svg>`, { fitTo: { mode: "zoom", value: Number(zoom) } }).render();
console.log(`${image.width}x${image.height}`, createHash("sha256").update(image.asPng()).digest("hex"));
try {
  new Resvg("<svg");
} catch (error) {
  console.log(error.message);
}
