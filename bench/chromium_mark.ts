// A page whose title is the nanoseconds that a WebAssembly loop takes for each call of a marker.
import { getTraceFunctions } from "jitprobe";

import { nanosecondsPerCall } from "./call_loop.js";

// As in chromium_mark.cpp. A page's clock is coarse, so it takes many.
const CALLS = 10_000_000;

document.title = getTraceFunctions([0x1001]).map((f) => nanosecondsPerCall(f, CALLS)).join();
