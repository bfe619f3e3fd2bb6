// The values that a mark can have. wasm_markers/mark_list.h describes them.

export interface MarkValue {
  readonly name: string;
  /** A ValueType of include/jitprobe/item.h: i8 to i64, u8 to u64, f32, f64. */
  readonly type: number;
  readonly isInMemory: boolean;
}

/** A marker's arguments. Those of type i64 are bigints. */
export type Marking = (...values: (number | bigint)[]) => void;

export const VALUE_TYPE = { f32: 8, f64: 9 };
export const WASM_TYPE = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c };

export function sizeOf(type: number): number {
  return type >= VALUE_TYPE.f32 ? 4 << (type - VALUE_TYPE.f32) : 1 << type % 4;
}

function wasmTypeOf(type: number): number {
  if (type >= VALUE_TYPE.f32) return type === VALUE_TYPE.f32 ? WASM_TYPE.f32 : WASM_TYPE.f64;
  return sizeOf(type) === 8 ? WASM_TYPE.i64 : WASM_TYPE.i32;
}

/** The types of the zeros that go before these parameters. */
export function paddingFor(parameters: readonly number[]): number[] {
  const integers = parameters.filter((type) => type >= WASM_TYPE.i64).length;
  return [
    ...Array<number>(integers > 5 ? 5 : 0).fill(WASM_TYPE.i32),
    ...Array<number>(parameters.length - integers > 6 ? 6 : 0).fill(WASM_TYPE.f32),
  ];
}

export function parametersFor(values: readonly MarkValue[] = []): number[] {
  return values.flatMap(({ type, isInMemory }) =>
    isInMemory ? [WASM_TYPE.i64, WASM_TYPE.i64, wasmTypeOf(type)] : [wasmTypeOf(type)],
  );
}
