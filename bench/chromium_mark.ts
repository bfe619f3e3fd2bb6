// A page whose title is the nanoseconds that a WebAssembly loop takes for each call of a marker.
import { getTraceFunctions } from "jitprobe";

import { nanosecondsPerCall } from "./call_loop.js";

// As in chromium_mark.cpp.
const CALLS = 10_000_000;
// The browser is still starting, and its other processes interrupt any long round.
const ROUNDS = 500;

document.title = getTraceFunctions([0x1001]).map((f) => nanosecondsPerCall(f, CALLS, ROUNDS)).join();
