// The selected hit, slice or value of a counter.
import type { VNode } from "preact";

import { Disassembly } from "./disassembly.js";
import { formatCell, formatTime } from "./format.js";
import { useLoaded } from "./hooks.js";
import type { Plot } from "./plot.js";
import { durationIn, neighbourAtSite } from "./sources.js";
import type { Selection } from "./timeline_view.js";
import type { Cell, Trace } from "./trace.js";
import { type Value, Values } from "./values.js";

interface Hit {
  time: number;
  timed: number;
  site: number;
  label: string;
  kind: string;
  printed: string | null;
  code: number | null;
  codeName: string | null;
}

interface HitProps {
  trace: Trace;
  id: number;
  plots: readonly Plot[];
  onPlot: (plot: Plot) => void;
}

export function HitDetails({ trace, id, plots, onPlot }: HitProps): VNode {
  const { value, error } = useLoaded(async () => {
    const valuesOf = (hit: number): Promise<Value[]> =>
      trace.select(`select * from probe_value where hit_id = ${hit}`);
    const [hit] = await trace.select<Hit>(`
      select ${trace.since("h.ts")} as time, h.timed, s.id as site, s.label, s.kind, s.code_id as code,
             iif(s.kind = 'print', hit_text(h.id), null) as printed,
             (select name from code where id = s.code_id) as codeName
      from probe_hit h cross join probe_site s on s.id = h.site_id where h.id = ${id}`);
    const previous = await valuesOf((await neighbourAtSite(trace, id, -1)) ?? -1);
    return hit && { ...hit, id, values: await valuesOf(id), previous };
  }, [id]);
  if (!value) return <p role={error ? "alert" : "status"}>{error ?? "Reading…"}</p>;
  const { site, label, code } = value;
  return (
    <div class="columns">
      <div>
        <h2>{label}</h2>
        <p class="muted">
          Hit {value.id} · {value.kind} {value.timed ? `at ${formatTime(value.time, 1)}` : "without a time"}
          {value.codeName && ` in ${value.codeName}`}
        </p>
        {value.printed && <pre>{value.printed}</pre>}
        <Values
          values={value.values}
          previous={value.previous}
          plotted={(name) => plots.some((plot) => plot.site === site && plot.value === name)}
          onPlot={(name) => onPlot({ site, siteName: label, value: name })}
        />
      </div>
      {code !== null && <Disassembly key={code} trace={trace} code={code} place={{ site }} />}
    </div>
  );
}

const THREAD = "(select ifnull(name, '') || ' ' || tid from thread where id = e.utid)";
const FIELDS: Record<string, string | undefined> = {
  slice: `name as title, category, nullif(own_dur, 0) as "probes' own ns", off_cpu_dur as "off CPU ns"`,
  counter: "(select name from track where id = e.track_id) as title, value",
  sched: `${THREAD} as title, cpu, end_state, priority`,
  thread_state: `${THREAD} as title, state, cpu`,
};

export function SpanDetails({ trace, selected }: { trace: Trace; selected: Selection }): VNode {
  const { value, error } = useLoaded(async () => {
    const { table, id } = selected;
    const [row] = await trace.select<Record<string, Cell>>(`
      select ${FIELDS[table] ?? ""}, ${trace.since("ts")} as start, ${durationIn(table)} as dur
      from ${table} e where id = ${id}`);
    const { title = null, start, dur, ...rest } = row ?? {};
    const fields: (readonly Cell[])[] = [["start", formatTime(Number(start), 1)]];
    if (table !== "counter") fields.push(["duration", dur === -1 ? "never ended" : formatTime(Number(dur), 1)]);
    fields.push(...Object.entries(rest).filter(([, cell]) => cell !== null));
    if (table !== "slice") return { title, fields };
    const { rows } = await trace.query(`
      select key, coalesce(string_value, int_value, real_value) from args
      where arg_set_id = (select arg_set_id from slice where id = ${id})
      union all
      select name, coalesce(string_value, int_value, real_value, blob_value) from probe_value
      where hit_id = (select hit_id from slice where id = ${id})`);
    return { title, fields: [...fields, ...rows] };
  }, [selected]);
  if (!value) return <p role={error ? "alert" : "status"}>{error ?? "Reading…"}</p>;
  return (
    <div>
      <h2>{formatCell(value.title)}</h2>
      <table class="values">
        {value.fields.map(([name = null, cell = null]) => (
          <tr>
            <th>{formatCell(name)}</th>
            <td>{formatCell(cell)}</td>
          </tr>
        ))}
      </table>
    </div>
  );
}
