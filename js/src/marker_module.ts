// Marker modules, byte for byte as `jitprobe wasm markers` writes them.
import { leb128, sized, uint32, utf8 } from "./bytes.js";
import { paddingFor, parametersFor } from "./mark_values.js";
import type { MarkValue } from "./mark_values.js";

export interface Marker {
  /** From 0 to 0xffffffff. */
  readonly id: number;
  /** Names the id in traces. */
  readonly name?: string;
}

export interface OwnMarker extends Marker {
  /** It stands in a module's list of marks, so its name spells its role. */
  readonly isListed?: boolean;
  /** Only a listed one has any. */
  readonly values?: readonly MarkValue[];
}

export const MARK_LIST = "jitprobe.marks";

const MAX_EXPORTS = 100_000;
const MAX_NAME_BYTES = 1_000;
/** Controls, halves of surrogate pairs, and the characters that reorder the text around them. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/u;

const PREAMBLE = [0, ...utf8("asm"), 1, 0, 0, 0];
const SECTION = { custom: 0, type: 1, import: 2, function: 3, export: 7, code: 10 };
const FUNCTION_KIND = 0;
const FUNCTION_TYPE = 0x60;
/** No locals, `nop`, `end`. Without the `nop`, V8 drops the mark when it inlines the function. */
const BODY = [0, 0x01, 0x0b];
const FIRST_INSTRUCTION = 1;

function checkName(name: string): void {
  const refuse = (cause: string): never => {
    throw new RangeError(`jitprobe: the marker name ${JSON.stringify(name)} ${cause}`);
  };
  if (UNPRINTABLE.test(name)) refuse("is not printable text");
  if (utf8(name).length > MAX_NAME_BYTES) refuse(`has more than ${MAX_NAME_BYTES} bytes`);
  if (/^f\d+$/.test(name)) refuse("clashes with the exports f0, f1, ...; choose another");
}

export function checkMarkers(markers: readonly OwnMarker[]): void {
  const names = new Set<string>();
  const nameOfId = new Map<number, string>();
  for (const { id, name, isListed } of markers) {
    if (typeof id !== "number" || id !== id >>> 0) {
      throw new RangeError(
        `jitprobe: an id is a whole number from 0 to 0xffffffff, not the ${typeof id} ${id}`,
      );
    }
    if (!name) continue;
    checkName(name);
    if (names.has(name) && !isListed) {
      throw new RangeError(`jitprobe: two markers are named '${name}'; give each its own name`);
    }
    const first = nameOfId.get(id);
    if (first !== undefined) {
      throw new RangeError(
        `jitprobe: '${first}' and '${name}' both have the id 0x${id.toString(16)}; change one id`,
      );
    }
    names.add(name);
    nameOfId.set(id, name);
  }
}

function vector(entries: readonly number[][]): number[] {
  const bytes = leb128(entries.length);
  // Much faster than flat().
  for (const entry of entries) bytes.push(...entry);
  return bytes;
}

function section(id: number, entries: readonly number[][]): number[] {
  return [id].concat(sized(vector(entries)));
}

function text(value: string): number[] {
  return sized(utf8(value));
}

function exportOf(name: string, index: number): number[] {
  return [...text(name), FUNCTION_KIND, ...leb128(index)];
}

/** The section of the markers' types, and the index of each one's. */
function typesOf(markers: readonly OwnMarker[]): { types: number[]; indices: number[][] } {
  const entries: number[][] = [];
  const known = new Map<string, number>();
  const indices = markers.map(({ values }) => {
    const parameters = parametersFor(values);
    parameters.unshift(...paddingFor(parameters));
    const key = parameters.join();
    if (!known.has(key)) known.set(key, entries.push([FUNCTION_TYPE, ...sized(parameters), 0]) - 1);
    return leb128(known.get(key) as number);
  });
  return { types: section(SECTION.type, entries), indices };
}

/** Returns a module that exports `markers[i]` as `f<i>`, and under its name if it has one. */
export function makeMarkerModule(markers: readonly Marker[]): Uint8Array<ArrayBuffer> {
  return makeModule(markers.map(({ id, name = "" }) => ({ id, name })));
}

function makeModule(markers: readonly OwnMarker[]): Uint8Array<ArrayBuffer> {
  checkMarkers(markers);
  if (markers.length === 0) return Uint8Array.from(PREAMBLE);
  const exports = markers.flatMap(({ name }, i) =>
    name ? [exportOf(`f${i}`, i), exportOf(name, i)] : [exportOf(`f${i}`, i)],
  );
  if (exports.length > MAX_EXPORTS) {
    throw new RangeError(
      `jitprobe: these markers need ${exports.length} exports, and engines accept ${MAX_EXPORTS}; ` +
        "split them over several modules",
    );
  }
  const marks = markers.map(({ id }, i) => [
    ...leb128(i),
    ...vector([[FIRST_INSTRUCTION, ...sized(uint32(id))]]),
  ]);
  const { types, indices } = typesOf(markers);
  return Uint8Array.from(
    PREAMBLE.concat(
      types,
      section(SECTION.function, indices),
      section(SECTION.export, exports),
      SECTION.custom,
      sized(text("metadata.code.trace_inst").concat(vector(marks))),
      section(SECTION.code, markers.map(() => sized(BODY))),
    ),
  );
}

/** The same for listed markers, whose names go where `jitprobe wasm instrument` puts them. */
export function makeListingModule(markers: readonly OwnMarker[]): Uint8Array<ArrayBuffer> {
  const list = markers.map(({ id, name = "" }) => leb128(id).concat(text(name)));
  const listsOfValues = markers.flatMap(({ values = [] }) =>
    vector(values.map(({ type, isInMemory, name }) => [type, Number(isInMemory), ...text(name)])),
  );
  const module = makeModule(markers.map(({ id, values = [] }) => ({ id, values })));
  const section = [SECTION.custom].concat(sized(text(MARK_LIST).concat(vector(list), listsOfValues)));
  const both = new Uint8Array(module.length + section.length);
  both.set(module);
  both.set(section, module.length);
  return both;
}

/** Returns a module that imports a function for each marker as `m.<i>`, and exports it as `f<i>`. */
export function makeRelayModule(markers: readonly OwnMarker[]): Uint8Array<ArrayBuffer> {
  const { types, indices } = typesOf(markers);
  return Uint8Array.from(
    PREAMBLE.concat(
      types,
      section(SECTION.import, indices.map((type, i) => [...text("m"), ...text(`${i}`), FUNCTION_KIND, ...type])),
      section(SECTION.export, indices.map((_, i) => exportOf(`f${i}`, i))),
    ),
  );
}

/** Splits markers into groups whose modules, of either kind, have at most `maxBytes`. */
export function splitMarkers(markers: readonly OwnMarker[], maxBytes: number): OwnMarker[][] {
  // Upper bounds, for fewer than 1,000 markers in a module.
  const [moduleBytes, markerBytes, nameBytes, valueBytes] = [84, 22, 7, 16];
  const groups: OwnMarker[][] = [];
  let group: OwnMarker[] = [];
  let room = 0;
  for (const marker of markers) {
    let size = markerBytes + (marker.name ? nameBytes + utf8(marker.name).length : 0);
    for (const { name } of marker.values ?? []) size += valueBytes + utf8(name).length;
    if (size > room) {
      groups.push((group = []));
      room = maxBytes - moduleBytes;
    }
    group.push(marker);
    room -= size;
  }
  return groups;
}
