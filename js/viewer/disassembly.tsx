// A piece of code round a probe or a sample, with each instruction's share of its samples.
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { formatShare, hex } from "./format.js";
import { useLoaded } from "./hooks.js";
import type { Trace } from "./trace.js";

interface Instruction {
  offset: number;
  size: number;
  text: string;
  site_id: number | null;
  file: string | null;
  line: number | null;
  samples: number;
}

interface Props {
  trace: Trace;
  code: number;
  place: { site: number } | { offset: number };
}

const LINES_AROUND = 300;

export function Disassembly({ trace, code, place }: Props): VNode {
  const { value: all = [], error } = useLoaded(
    () => trace.select<Instruction>(`
        select offset, size, site_id, file, line, samples,
               coalesce(text, '● ' || (select label from probe_site where id = d.site_id)) as text
        from disassembly(${code}) d`),
    [code],
  );
  const here = all.findIndex((line) =>
    "site" in place ? line.site_id === place.site : line.offset + line.size > place.offset,
  );
  const current = useRef<HTMLTableRowElement>(null);
  useEffect(() => current.current?.scrollIntoView({ block: "center" }), [all, here]);
  const first = Math.max(0, here - LINES_AROUND);
  const samples = all.reduce((sum, line) => sum + line.samples, 0);
  return (
    <div class="disassembly">
      {error && <p role="alert">{error}</p>}
      <table>
        {all.slice(first, here + LINES_AROUND).map((line, i) => (
          <tr
            ref={first + i === here ? current : null}
            class={first + i === here ? "current" : line.site_id === null ? "" : "probe"}
          >
            <td class="muted">{hex(line.offset)}</td>
            {samples > 0 && <td class="share">{line.samples > 0 && formatShare(line.samples / samples)}</td>}
            <td>{line.text}</td>
            <td class="muted">{line.file && `${line.file}:${line.line ?? ""}`}</td>
          </tr>
        ))}
      </table>
    </div>
  );
}
