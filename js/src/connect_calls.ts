// Notes where JavaScript calls an instrumented module. WebAssembly can't see a trap, so only the
// caller can tell that the functions it entered are gone.
//
// The program gets a stand-in for each such function. Wherever it hands one back to the engine,
// which wants the real one, the two are swapped again.

export type Callable = (this: unknown, ...args: unknown[]) => unknown;

export interface HostMarks {
  call: () => void;
  return: () => void;
  throw: () => void;
}

const standIns = new WeakMap<object, unknown>();
const originals = new WeakMap<object, unknown>();
/** In the stack that runs. */
export const calls = { underWay: 0 };

export function original(value: unknown): unknown {
  return typeof value === "function" ? (originals.get(value) ?? value) : value;
}

function known(value: unknown): unknown {
  return typeof value === "function" ? (standIns.get(value) ?? value) : value;
}

/** The program has seen this function as it is, so it must never get a stand-in for it. */
export function keepAsItIs(value: unknown): void {
  if (typeof value === "function" && !standIns.has(value)) standIns.set(value, value);
}

export function standIn(value: unknown, marks: HostMarks): unknown {
  if (typeof value !== "function" || standIns.has(value)) return known(value);
  const target = value as Callable;
  const noted = (...args: unknown[]): unknown => {
    for (let i = 0; i < args.length; i++) args[i] = original(args[i]);
    const nested = calls.underWay > 0;
    if (nested) marks.call();
    calls.underWay++;
    let returned = false;
    try {
      const result = target(...args);
      returned = true;
      return known(result);
    } finally {
      calls.underWay--;
      if (!returned) marks.throw();
      else if (nested) marks.return();
    }
  };
  Object.defineProperties(noted, { name: { value: target.name }, length: { value: target.length } });
  standIns.set(target, noted);
  originals.set(noted, target);
  return noted;
}

/** Reads through to `imports` when the engine does, and gives it what `pass` makes of each. */
export function withOriginals(imports: unknown, pass: (value: unknown) => unknown): unknown {
  const view = (object: unknown, read: (value: unknown) => unknown): unknown =>
    typeof object === "object" && object !== null
      ? new Proxy({}, { get: (_, name) => read(Reflect.get(object, name)) })
      : object;
  return view(imports, (namespace) => view(namespace, pass));
}

/** Replaces a function or a constructor, if the engine has it. */
export function intercept(owner: object, name: string, handler: ProxyHandler<Callable>): void {
  const target: unknown = Reflect.get(owner, name);
  if (typeof target !== "function") return;
  const proxy = new Proxy(target as Callable, handler);
  Reflect.set(owner, name, proxy);
  if (handler.construct && target.prototype) {
    Reflect.set(target.prototype as object, "constructor", proxy);
  }
}

export function interceptAccessor(
  owner: object,
  name: string,
  part: "get" | "set",
  handler: ProxyHandler<Callable>,
): void {
  const accessors = { ...Object.getOwnPropertyDescriptor(owner, name) };
  intercept(accessors, part, handler);
  Reflect.defineProperty(owner, name, accessors);
}

/** `marksOf` knows the tables that hold functions of instrumented modules. */
export function swapStandIns(
  api: typeof WebAssembly,
  marksOf: (table: unknown) => HostMarks | undefined,
): void {
  const forEngine = (value: unknown): unknown => {
    const real = original(value);
    keepAsItIs(real);
    return real;
  };
  const apply: ProxyHandler<Callable>["apply"] = (target, self, args: unknown[]) =>
    Reflect.apply(target, self, args.map(forEngine));
  const construct: ProxyHandler<Callable>["construct"] = (target, args: unknown[], newTarget) =>
    Reflect.construct(target, args.map(forEngine), newTarget) as object;
  const read: ProxyHandler<Callable>["apply"] = (target, self: unknown, args: unknown[]) => {
    const value = Reflect.apply(target, self, args);
    const marks = marksOf(self);
    return marks ? standIn(value, marks) : known(value);
  };

  intercept(api.Table.prototype, "get", { apply: read });
  intercept(api.Table.prototype, "set", { apply });
  intercept(api.Table.prototype, "grow", { apply });
  interceptAccessor(api.Global.prototype, "value", "get", { apply: read });
  interceptAccessor(api.Global.prototype, "value", "set", { apply });
  intercept(api, "Table", { construct });
  intercept(api, "Global", { construct });
}
