// The selected sample: its stack, its registers and the code that it was in.
import type { VNode } from "preact";

import { Disassembly } from "./disassembly.js";
import { formatTime, hex } from "./format.js";
import { useLoaded } from "./hooks.js";
import type { Trace } from "./trace.js";

interface Frame {
  name: string;
  tier: string | null;
  module: string;
  code: number | null;
  offset: number;
  time: number;
}

export function SampleDetails({ trace, id }: { trace: Trace; id: number }): VNode {
  const { value, error } = useLoaded(async () => {
    const stack = await trace.select<Frame>(`
      with recursive path(callsite, time) as (
        select callsite_id, ${trace.since("ts")} from perf_sample where id = ${id}
        union all
        select parent_id, time from path cross join stack_profile_callsite on id = callsite)
      select f.name, f.tier, m.name as module, f.code_id as code, f.offset, time
      from path cross join stack_profile_callsite c on c.id = callsite
        cross join stack_profile_frame f on f.id = c.frame_id
        cross join stack_profile_mapping m on m.id = f.mapping
      order by c.depth desc`);
    const registers = await trace.select<{ name: string; value: number | bigint }>(
      `select name, value from sample_register where sample_id = ${id}`,
    );
    return { id, stack, registers };
  }, [id]);
  const running = value?.stack[0];
  if (!value || !running) return <p role={error ? "alert" : "status"}>{error ?? "Reading…"}</p>;
  return (
    <div class="columns">
      <div>
        <h2>{running.name}</h2>
        <p class="muted">
          Sample {value.id} at {formatTime(running.time, 1)}
        </p>
        <table class="values" aria-label="Stack">
          {value.stack.map(({ name, tier, module }) => (
            <tr>
              <td>{name}</td>
              <td class="muted">{tier ?? module.slice(module.lastIndexOf("/") + 1)}</td>
            </tr>
          ))}
        </table>
      </div>
      {value.registers.length > 0 && (
        <div class="registers">
          <table class="values" aria-label="Registers">
            {value.registers.map((register) => (
              <tr>
                <th>{register.name}</th>
                <td>{hex(register.value)}</td>
              </tr>
            ))}
          </table>
        </div>
      )}
      {running.code !== null && (
        <Disassembly key={running.code} trace={trace} code={running.code} place={{ offset: running.offset }} />
      )}
    </div>
  );
}
