import { useEffect, useLayoutEffect, useState } from "preact/hooks";

import { messageOf } from "./format.js";

/** The latest result of `load`, which runs again when an input changes. */
export function useLoaded<T>(load: () => Promise<T>, inputs: unknown[]): { value?: T; error?: string } {
  const [state, setState] = useState<{ value?: T; error?: string }>({});
  useEffect(() => {
    let wanted = true;
    void load()
      .then((value) => ({ value }), (error: unknown) => ({ error: messageOf(error) }))
      .then((result) => {
        if (wanted) setState(result);
      });
    return () => {
      wanted = false;
    };
  }, inputs);
  return state;
}

/** Shortcuts by `KeyboardEvent.key`. They rest while the user types. */
export function useKeys(actions: Record<string, (() => void) | undefined>): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      if (event.ctrlKey || event.metaKey || event.target instanceof HTMLTextAreaElement) return;
      actions[event.key.toLowerCase()]?.();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
