// What a hit captured, with what changed since its site's previous hit.
import type { ComponentChild, VNode } from "preact";
import { useState } from "preact/hooks";

import { hex, hexBytes } from "./format.js";

/** A row of `probe_value`. */
export interface Value {
  name: string | null;
  int_value: number | bigint | null;
  real_value: number | bigint | null;
  blob_value: Uint8Array | null;
  string_value: string | null;
  memory_address: number | bigint | null;
}

const LANE_TYPES = {
  u8: Uint8Array,
  u16: Uint16Array,
  u32: Uint32Array,
  u64: BigUint64Array,
  i32: Int32Array,
  i64: BigInt64Array,
  f32: Float32Array,
  f64: Float64Array,
};
type LaneType = keyof typeof LANE_TYPES;

function isVector(value: Value): boolean {
  return value.blob_value !== null && value.memory_address === null;
}

/** The pieces that are compared one by one: lanes, bytes or the whole value. */
function partsOf(value: Value, laneType: LaneType): string[] {
  if (value.int_value !== null) return [`${hex(value.int_value)}  ${String(value.int_value)}`];
  if (value.string_value !== null) return [JSON.stringify(value.string_value)];
  if (value.real_value !== null) return [String(value.real_value)];
  if (value.blob_value === null) return [value.memory_address === null ? "NaN" : "unreadable"];
  if (!isVector(value)) return hexBytes(value.blob_value);
  const lanes = new LANE_TYPES[laneType](new Uint8Array(value.blob_value).buffer);
  return [...lanes].map((lane) => (laneType.startsWith("u") ? hex(lane) : String(lane)));
}

function Parts({ now, before }: { now: string[]; before: string[] | undefined }): VNode {
  const part = (text: string, i: number): ComponentChild =>
    before && before[i] !== text ? (
      <mark title={`was ${before[i] ?? "unreadable"}`}>{text}</mark>
    ) : (
      <span>{text}</span>
    );
  return <div class="parts">{now.map(part)}</div>;
}

function asText(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·")).join("");
}

interface Props {
  values: Value[];
  previous: Value[];
  plotted: (name: string) => boolean;
  onPlot: (name: string) => void;
}

export function Values({ values, previous, plotted, onPlot }: Props): VNode {
  const [laneType, setLaneType] = useState<LaneType>("u32");
  const row = (value: Value, i: number): VNode => {
    const { name, memory_address: address, blob_value: bytes } = value;
    const before = previous[i];
    return (
      <tr>
        <th>{name}</th>
        <td>
          <Parts now={partsOf(value, laneType)} before={before && partsOf(before, laneType)} />
          {address !== null && (
            <div class="muted">
              at {hex(address)} {bytes && value.string_value === null && asText(bytes)}
            </div>
          )}
        </td>
        <td>
          {name !== null && (value.int_value ?? value.real_value) !== null && (
            <button aria-label={`Plot ${name}`} aria-pressed={plotted(name)} onClick={() => onPlot(name)}>
              Plot
            </button>
          )}
        </td>
      </tr>
    );
  };
  if (values.length === 0) return <p class="muted">This probe captures no values.</p>;
  return (
    <>
      {values.some(isVector) && (
        <p>
          Lanes, lowest first:{" "}
          {(Object.keys(LANE_TYPES) as LaneType[]).map((type) => (
            <button aria-pressed={type === laneType} onClick={() => setLaneType(type)}>
              {type}
            </button>
          ))}
        </p>
      )}
      <table class="values">{values.map(row)}</table>
    </>
  );
}
