// The marks by which this package tells a trace's readers what happens. runtime/mark_names.h reads
// their roles from their names.
import type { OwnMarker } from "./marker_module.js";
import type { TraceFunction } from "./realm.js";

function own(id: number, name: string): OwnMarker {
  return { id, name, isListed: true };
}

export const HOST_CALL = own(0x3fff_fff0, "wasm:host-call");
export const HOST_RETURN = own(0x3fff_fff1, "wasm:host-return");
export const HOST_THROW = own(0x3fff_fff2, "wasm:host-throw");
export const LOST_AT_START = own(
  0x3fff_fff3,
  "wasm:loss a module's start function hit marks before they could be connected",
);
export const NOT_CONNECTED = own(
  0x3fff_fff4,
  "wasm:loss the marks of an instrumented module could not be connected",
);
export const STACK_SWITCH = own(0x3fff_fff5, "wasm:switch");
export const NOT_INSTRUMENTED = own(0x3fff_fff6, "wasm:loss a module could not be instrumented as it was loaded");
export const VALUES_LOST = own(0x3fff_fff7, "wasm:loss the values of marks are not recorded in this Node.js");

/** A region's marks have no values, so a key goes before it, as one of these for each hexadecimal digit. */
export const KEY_DIGITS = Array.from({ length: 16 }, (_, digit) =>
  own(0x3fff_ffe0 + digit, `wasm:key ${digit.toString(16)}`),
);

export function markKey(digits: readonly TraceFunction[], key: number): void {
  if (key === 0) return;
  markKey(digits, key >>> 4);
  digits[key & 15]?.();
}

/** Keys are used again, so that they stay short. */
export class Keys {
  private readonly free: number[] = [];
  private given = 0;

  /** It is 0 if no other is in use. */
  take(): number {
    return this.free.pop() ?? this.given++;
  }

  giveBack(key: number): void {
    if (this.free.push(key) === this.given) this.free.length = this.given = 0;
  }
}
