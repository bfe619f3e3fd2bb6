// Notes where JavaScript Promise Integration switches stacks. Each call of a `promising` function
// has a stack of its own, and so slices of its own, which stay open while it is suspended.
import { calls, intercept, original } from "./connect_calls.js";
import type { Callable, HostMarks } from "./connect_calls.js";
import { handOut } from "./markers.js";
import { KEY_DIGITS, Keys, markKey, STACK_SWITCH } from "./own_marks.js";
import type { TraceFunction } from "./realm.js";

/** While it runs, it holds the state of the stack that it has displaced. */
interface Stack {
  readonly key: number;
  other: Stack | undefined;
  callsUnderWay: number;
  hasEnded?: boolean;
}

const keys = new Keys();
let running: Stack | undefined;
let marks: TraceFunction[] | undefined;

/** Goes into a stack, or back out of it. */
function swap(stack: Stack): void {
  marks ??= handOut([...KEY_DIGITS, STACK_SWITCH]);
  markKey(marks, stack.key);
  marks[KEY_DIGITS.length]?.();
  [running, stack.other] = [stack.other, running];
  [calls.underWay, stack.callsUnderWay] = [stack.callsUnderWay, calls.underWay];
}

function leave(stack: Stack): void {
  if (running === stack) swap(stack);
}

/** The engine does not tell when a resumed stack ends, so the next to run shows it. */
function resume(stack: Stack): void {
  if (stack.hasEnded) return;
  if (running) swap(running);
  swap(stack);
}

function inOwnStack(target: Callable, hostMarks: HostMarks): Callable {
  const noted = (...args: unknown[]): unknown => {
    const stack: Stack = { key: keys.take(), other: undefined, callsUnderWay: 1 };
    stack.other = stack;
    swap(stack);
    let result: Promise<unknown>;
    try {
      result = target(...args.map(original)) as Promise<unknown>;
    } finally {
      leave(stack);
    }
    const end = (): void => {
      leave(stack);
      stack.hasEnded = true;
      keys.giveBack(stack.key);
    };
    return result.then(
      (value) => {
        end();
        return value;
      },
      (error: unknown) => {
        if (running !== stack) resume(stack);
        hostMarks.throw();
        end();
        throw error;
      },
    );
  };
  return Object.defineProperties(noted, { name: { value: target.name }, length: { value: target.length } });
}

function suspending(target: Callable): Callable {
  return (...args) => {
    const stack = running;
    const result = target(...args);
    if (!stack) return result;
    // The engine's own reaction to this promise comes right after ours.
    const promise = Promise.resolve(result);
    const back = (): void => resume(stack);
    promise.then(back, back);
    leave(stack);
    return promise;
  };
}

export function interceptSuspending(api: object, hostMarks: () => HostMarks | undefined): void {
  intercept(api, "Suspending", {
    construct: (target, [callable, ...rest]: unknown[], newTarget) =>
      Reflect.construct(
        target,
        [typeof callable === "function" ? suspending(callable as Callable) : callable, ...rest],
        newTarget,
      ) as object,
  });
  intercept(api, "promising", {
    apply(target, self, args: unknown[]) {
      const promising = Reflect.apply(target, self, args.map(original)) as Callable;
      const ours = original(args[0]) !== args[0] && hostMarks();
      return ours ? inOwnStack(promising, ours) : promising;
    },
  });
}
