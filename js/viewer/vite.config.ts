import { fileURLToPath } from "node:url";

import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  resolve: { alias: { jitprobe: fileURLToPath(new URL("../src/index.ts", import.meta.url)) } },
  build: {
    outDir: "../dist/viewer",
    emptyOutDir: true,
    // One plain script, since a page that is opened as a file may not load modules.
    lib: { entry: "main.tsx", formats: ["iife"], name: "viewer", fileName: () => "viewer.js" },
  },
});
