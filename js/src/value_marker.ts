// A mark with a number.
import { VALUE_TYPE } from "./mark_values.js";
import { handOut } from "./markers.js";
import { startId } from "./region.js";

/** Returns a function that leaves a mark of this name. Its argument shows as the mark's `value`. */
export function getValueMarker(name: string): (value: number) => void {
  if (typeof name !== "string" || name === "" || /^(wasm:|landing in )/.test(name)) {
    throw new RangeError('jitprobe: give the marker a name that starts with neither "wasm:" nor "landing in "');
  }
  // No region's name has a line break, so the id is no region's.
  const id = startId(`\n${name}`);
  const values = [{ name: "value", type: VALUE_TYPE.f64, isInMemory: false }];
  return handOut([{ id, name, isListed: true, values }])[0] as (value: number) => void;
}
