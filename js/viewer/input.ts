// Where a trace comes from, and what it can be saved as.
import type { TraceSource } from "jitprobe";

export interface Input {
  name: string;
  /** From the start, at each call. */
  read: () => Promise<TraceSource>;
}

export const OUTPUTS = [
  { title: "Perfetto", format: "perfetto", extension: "pftrace" },
  { title: "systrace", format: "systrace", extension: "systrace" },
] as const;
export type Output = (typeof OUTPUTS)[number];

/** The trace of `jitprobe view`. The parameter is only its name, never an address. */
export function servedInput(): Input | undefined {
  const name = new URLSearchParams(location.search).get("trace");
  if (name === null) return undefined;
  const read = async (): Promise<TraceSource> => {
    const response = await fetch("trace").catch(() => undefined);
    if (response?.ok && response.body) return response.body;
    throw new Error(`Can't fetch ${name}. Is jitprobe view still running?`);
  };
  return { name, read };
}
