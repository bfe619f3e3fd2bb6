import { test } from "node:test";

import { assertWholeWorkload, isInstalled, plainScript, run, skipUnless } from "./support.mjs";
import { workload, write } from "./support.mjs";

skipUnless(isInstalled("jsc"), "there is no jsc on PATH");

test("JavaScriptCore's shell saves a trace", () => {
  const source = `
    jitprobe.startRecording();
    ${workload}
    writeFile("trace.jpt", jitprobe.stopRecording());`;
  run("jsc", plainScript, write("app.js", source));
  assertWholeWorkload("trace.jpt");
});
