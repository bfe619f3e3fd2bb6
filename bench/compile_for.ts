// compile_for FOLDER SECONDS checks the TypeScript project in FOLDER again and again, and prints the
// peak memory of its parent process in kilobytes.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

import type TypeScript from "../js/node_modules/typescript/lib/typescript.js";

const [folder = "", seconds] = process.argv.slice(2);
const ts = createRequire(`${folder}/`)("typescript") as typeof TypeScript;
const settings: unknown = ts.readConfigFile(`${folder}/tsconfig.json`, (path) => readFileSync(path, "utf8")).config;
const { fileNames, options } = ts.parseJsonConfigFileContent(settings, ts.sys, folder);
while (process.uptime() < Number(seconds)) ts.getPreEmitDiagnostics(ts.createProgram(fileNames, options));
console.log(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${process.ppid}/status`, "utf8"))?.[1]);
