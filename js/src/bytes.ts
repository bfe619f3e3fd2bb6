// The encodings that WebAssembly and protobuf share.

/** Unsigned LEB128 of a 32-bit number, which protobuf calls a varint. */
export function leb128(value: number): number[] {
  const bytes = [];
  for (; value >= 0x80; value >>>= 7) bytes.push((value & 0x7f) | 0x80);
  bytes.push(value);
  return bytes;
}

export function uint32(value: number): number[] {
  return [0, 8, 16, 24].map((shift) => (value >>> shift) & 0xff);
}

export function sized(bytes: readonly number[]): number[] {
  return leb128(bytes.length).concat(bytes);
}

/** Engines' own shells have no TextEncoder. */
export function utf8(text: string): number[] {
  const encoded = encodeURIComponent(text);
  const bytes = [];
  for (let at = 0; at < encoded.length; at++) {
    bytes.push(encoded[at] === "%" ? parseInt(encoded.slice(at + 1, (at += 2) + 1), 16) : encoded.charCodeAt(at));
  }
  return bytes;
}
