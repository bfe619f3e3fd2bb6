// Connects the modules of `jitprobe wasm instrument --as calls`: as soon as one is instantiated, its
// table of placeholders is filled with markers. wasm_markers/mark_list.h describes its side.
import { intercept, interceptAccessor, keepAsItIs } from "./connect_calls.js";
import { original, standIn, swapStandIns, withOriginals } from "./connect_calls.js";
import type { HostMarks } from "./connect_calls.js";
import { interceptSuspending } from "./connect_stacks.js";
import type { MarkValue } from "./mark_values.js";
import { MARK_LIST as MARKS } from "./marker_module.js";
import type { OwnMarker } from "./marker_module.js";
import { handOut, reportLoss } from "./markers.js";
import { HOST_CALL, HOST_RETURN, HOST_THROW, LOST_AT_START, NOT_CONNECTED } from "./own_marks.js";
import type { TraceFunction } from "./realm.js";

type Api = typeof WebAssembly;

/** A realm's WebAssembly as it was at first. The program may replace or override any part of it. */
interface Engine extends Pick<Api, "Table" | "Global"> {
  api: Api;
  exportsOf: (instance: object) => WebAssembly.Exports;
}

export const MISSED = "jitprobe.missed";
/** A module counts no further, and its marks then make no calls. */
const MOST_MISSED = 1 << 16;
const CONNECTED = Symbol.for("jitprobe.connected");

const markersOfModule = new WeakMap<object, TraceFunction[]>();
/** What the program sees of a connected instance: the exports that it had before. */
const exportsOfInstance = new WeakMap<object, WebAssembly.Exports>();
const connectedTables = new WeakSet();
const swapping = new WeakSet<Api>();
let hostMarks: HostMarks | undefined;

function readMarkList(section: ArrayBuffer): OwnMarker[] {
  const bytes = new Uint8Array(section);
  let at = 0;
  const number = (): number => {
    for (let value = 0, scale = 1; at < bytes.length; scale *= 0x80) {
      const byte = bytes[at++] as number;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new Error(`its section ${MARKS} is cut off`);
  };
  // Engines' own shells have no TextDecoder.
  const text = (size: number): string => {
    const latin1 = Reflect.apply(String.fromCharCode, null, bytes.subarray(at, (at += size))) as string;
    return decodeURIComponent(latin1.replace(/[%\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`));
  };
  const markers = [];
  for (let count = number(); count > 0; count--) {
    markers.push({ id: number(), name: text(number()), isListed: true });
  }
  if (at === bytes.length) return markers;
  const value = (): MarkValue => ({ type: number(), isInMemory: number() !== 0, name: text(number()) });
  return markers.map((marker) => {
    const values = [];
    for (let count = number(); count > 0; count--) values.push(value());
    return { ...marker, values };
  });
}

function markersOf(module: WebAssembly.Module): TraceFunction[] {
  let markers = markersOfModule.get(module);
  if (!markers) {
    const [section] = WebAssembly.Module.customSections(module, MARKS);
    if (!section) throw new Error(`its section ${MARKS} was stripped`);
    markers = handOut(readMarkList(section));
    markersOfModule.set(module, markers);
  }
  return markers;
}

function makeHostMarks(): HostMarks {
  const [call, returned, thrown] = handOut([HOST_CALL, HOST_RETURN, HOST_THROW]);
  return { call, return: returned, throw: thrown } as HostMarks;
}

function connectInstance(
  { api, Table, Global, exportsOf }: Engine,
  instance: object,
  module: WebAssembly.Module,
  importedTables: object[],
): void {
  const { [MARKS]: table, [MISSED]: missed, ...own } = exportsOf(instance);
  if (!(table instanceof Table && missed instanceof Global)) {
    Object.values(own).forEach(keepAsItIs);
    return;
  }
  try {
    markersOf(module).forEach((marker, slot) => table.set(slot, marker));
  } catch (error) {
    reportLoss(NOT_CONNECTED, `an instrumented module is not recorded: ${String(error)}`);
    return;
  }
  hostMarks ??= makeHostMarks();
  if (!swapping.has(api)) {
    swapping.add(api);
    swapStandIns(api, (table) => (connectedTables.has(table as object) ? hostMarks : undefined));
  }
  const exports = Object.create(null) as Record<string, unknown>;
  for (const [name, value] of Object.entries(own)) {
    exports[name] = standIn(value, hostMarks);
    if (value instanceof Table) connectedTables.add(value);
  }
  for (const imported of importedTables) connectedTables.add(imported);
  exportsOfInstance.set(instance, Object.freeze(exports) as WebAssembly.Exports);
  const count = missed.value as number;
  missed.value = 0;
  if (count === 0) return;
  const more = count === MOST_MISSED ? " or more" : "";
  reportLoss(LOST_AT_START, `${count}${more} mark(s) in a module's start function are missing`);
}

/** The arguments of an instantiation, for the engine. `tables` gets the tables that it imports. */
function forEngine(engine: Engine, args: unknown[], tables: object[]): unknown[] {
  const pass = (value: unknown): unknown => {
    if (value instanceof engine.Table) tables.push(value);
    return original(value);
  };
  return args.map((value, i) => (i === 1 ? withOriginals(value, pass) : value));
}

/** From now on, connects each instrumented module that is instantiated through `webAssembly`. */
export function connect(webAssembly = (globalThis as { WebAssembly?: object }).WebAssembly): void {
  // Its type is left out of the signature, for users who compile without the DOM's types.
  const api = webAssembly as Api | undefined;
  if (!api || CONNECTED in api) return;
  Object.defineProperty(api, CONNECTED, { value: true });

  const { Instance, Table, Global } = api;
  const accessors = Object.getOwnPropertyDescriptor(Instance.prototype, "exports") as {
    get: (this: object) => WebAssembly.Exports;
  };
  const engine: Engine = { api, Table, Global, exportsOf: (instance) => accessors.get.call(instance) };

  interceptSuspending(api, () => hostMarks);
  interceptAccessor(Instance.prototype, "exports", "get", {
    apply: (get, instance: object) => exportsOfInstance.get(instance) ?? get.call(instance),
  });
  intercept(api, "Instance", {
    construct(target, args: unknown[], newTarget) {
      const tables: object[] = [];
      const instance = Reflect.construct(target, forEngine(engine, args, tables), newTarget) as object;
      connectInstance(engine, instance, args[0] as WebAssembly.Module, tables);
      return instance;
    },
  });
  for (const name of ["instantiate", "instantiateStreaming"]) {
    intercept(api, name, {
      // Not async, so that the promise is one of the caller's realm.
      apply(target, self, args: unknown[]) {
        const tables: object[] = [];
        const promise = target.apply(self, forEngine(engine, args, tables)) as Promise<object>;
        return promise.then((result) => {
          const { instance, module } =
            result instanceof Instance
              ? { instance: result, module: args[0] as WebAssembly.Module }
              : (result as WebAssembly.WebAssemblyInstantiatedSource);
          connectInstance(engine, instance, module, tables);
          return result;
        });
      },
    });
  }
}
