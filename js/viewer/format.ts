// How values look.
import type { Cell } from "./trace.js";

const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]] as const;

/** `precision` is the smallest difference that must show. */
export function formatTime(nanoseconds: number, precision = nanoseconds / 1000): string {
  const [size, unit] = UNITS.find(([size]) => Math.abs(nanoseconds) >= size) ?? [1, "ns"];
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(precision, 1))));
  return `${Number((nanoseconds / size).toFixed(digits))} ${unit}`;
}

/** For an axis: integers are exact, and fractions short. */
export function formatNumber(value: number): string {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(9)));
}

export function formatShare(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

export function hex(value: number | bigint): string {
  return `0x${BigInt.asUintN(64, BigInt(value)).toString(16)}`;
}

export function hexBytes(bytes: Uint8Array): string[] {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0"));
}

export function formatCell(cell: Cell): string {
  if (cell === null) return "NULL";
  return cell instanceof Uint8Array ? `x'${hexBytes(cell).join("")}'` : String(cell);
}

/** Light enough for dark text, in both themes. */
export function colorOf(name: string): string {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
  return `hsl(${hash % 360} 58% 70%)`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
