// The encodings that WebAssembly and protobuf share.

/** Unsigned LEB128 of a 32-bit number, which protobuf calls a varint. */
export function leb128(value: number): number[] {
  const bytes = [];
  for (; value >= 0x80; value >>>= 7) bytes.push((value & 0x7f) | 0x80);
  return [...bytes, value];
}

export function uint32(value: number): number[] {
  return [0, 8, 16, 24].map((shift) => (value >>> shift) & 0xff);
}

export function sized(bytes: readonly number[]): number[] {
  return leb128(bytes.length).concat(bytes);
}

/** Engines' own shells have no TextEncoder. */
export function utf8(text: string): number[] {
  return Array.from(encodeURIComponent(text).matchAll(/%(..)|./g), ([character, hex]) =>
    hex === undefined ? character.charCodeAt(0) : parseInt(hex, 16),
  );
}
