// Instruments modules as the program loads them.
import { connect, MISSED } from "./connect.js";
import { intercept } from "./connect_calls.js";
import { MARK_LIST } from "./marker_module.js";
import { reportLoss } from "./markers.js";
import { NOT_INSTRUMENTED } from "./own_marks.js";

export interface InstrumentOptions {
  /** Names, globs or indices of the functions that become slices. */
  readonly functions: readonly string[];
  /** The values of their marks, as for `--capture`: "args,results". */
  readonly capture?: string;
  /** Only count their calls. */
  readonly countsOnly?: boolean;
}

/** See wasm_markers/instrument/on_load.h. It returns no bytes for a module that is not wanted. */
export type Instrumenter = (module: Uint8Array, options: string) => Uint8Array<ArrayBuffer>;

type Api = typeof WebAssembly;

const INSTRUMENTING = Symbol.for("jitprobe.instrumenting");

function bytesOf(source: unknown): Uint8Array<ArrayBuffer> | undefined {
  try {
    if (ArrayBuffer.isView(source)) {
      return new Uint8Array(source.buffer as ArrayBuffer, source.byteOffset, source.byteLength);
    }
    // It may be of another realm.
    const isBuffer = Object.prototype.toString.call(source) === "[object ArrayBuffer]";
    return isBuffer ? new Uint8Array(source as ArrayBuffer) : undefined;
  } catch {
    return undefined; // It is detached, which the engine will say.
  }
}

/** What is no valid module is left for the engine to refuse, in its own words. */
function rewritten(api: Api, source: unknown, rewrite: (module: Uint8Array) => Uint8Array<ArrayBuffer>): unknown {
  const bytes = bytesOf(source);
  if (!bytes) return source;
  try {
    const result = rewrite(bytes);
    if (result.length === 0) return source;
    if (!api.validate(result)) throw new Error("with marks, it is past a limit of the engine");
    return result;
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    if (api.validate(bytes)) reportLoss(NOT_INSTRUMENTED, `a module is not instrumented: ${cause}`);
    return source;
  }
}

function isOfModule(response: unknown): response is Response {
  return (
    response instanceof Response &&
    response.ok &&
    !response.bodyUsed &&
    response.headers.get("content-type")?.toLowerCase() === "application/wasm"
  );
}

/** From now on, each module that is compiled through `webAssembly` passes `instrument` first. */
export function interceptLoading(webAssembly: object, instrument: Instrumenter, options: string): void {
  const api = webAssembly as Api;
  if (INSTRUMENTING in api) throw new Error("jitprobe: modules are being instrumented here already");
  Object.defineProperty(api, INSTRUMENTING, { value: true });
  connect(api);
  const pass = (source: unknown): unknown => rewritten(api, source, (module) => instrument(module, options));
  const passStream = async (source: unknown): Promise<unknown> => {
    const response = await source;
    if (!isOfModule(response)) return response;
    return new Response(pass(await response.arrayBuffer()) as BodyInit, { headers: response.headers });
  };
  const withFirst = (args: unknown[], change: (source: unknown) => unknown): unknown[] =>
    args.map((value, i) => (i === 0 ? change(value) : value));

  intercept(api.Module, "exports", {
    apply: (target, self, args: unknown[]) =>
      (target.apply(self, args) as WebAssembly.ModuleExportDescriptor[]).filter(
        ({ name }) => name !== MARK_LIST && name !== MISSED,
      ),
  });
  intercept(api, "Module", {
    construct: (target, args: unknown[], newTarget) =>
      Reflect.construct(target, withFirst(args, pass), newTarget) as object,
  });
  for (const name of ["compile", "instantiate"]) {
    intercept(api, name, { apply: (target, self, args: unknown[]) => target.apply(self, withFirst(args, pass)) });
    intercept(api, `${name}Streaming`, {
      apply: (target, self, args: unknown[]) => target.apply(self, withFirst(args, passStream)),
    });
  }
}

/** Once it has settled, these functions get marks in each module that this page or thread compiles. */
export async function instrumentOnLoad({ functions, capture = "", countsOnly }: InstrumentOptions): Promise<void> {
  const lines = [countsOnly ? "counts" : "slices", capture].concat(functions);
  if (!Array.isArray(functions) || functions.length === 0 || lines.some((line) => line.includes("\n"))) {
    throw new RangeError('jitprobe: give functions as a list of patterns of one line, such as ["parse*"]');
  }
  const { startInstrumenter } = await import("#instrumenter");
  interceptLoading(WebAssembly, await startInstrumenter(), lines.join("\n"));
}
