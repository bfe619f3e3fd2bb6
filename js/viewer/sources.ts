// Finds what is under each pixel of a lane, at a cost that does not grow with the trace.
//
// A source is a table in order of time, whose rows belong to lanes. Its index has one entry for each
// lane in each block of ids, so "this lane's last row before T" is one search and at most one block.
import type { Trace } from "./trace.js";

export interface Source {
  name: string;
  table: string;
  /** SQL on the row `e`. The lane is no bare column, which would be indexed anew in each query. */
  lane: string;
  duration: string;
  label: string;
}

export interface Item {
  id: number;
  time: number;
  /** -1 if it never ended. */
  duration: number;
  label: string | null;
}

export interface Span {
  start: number;
  end: number;
}

const LAST_OF_BLOCK = 63;
export const DEPTHS = 2 ** 20;

const siteName = "(select label from labelled_site where id = e.site_id)";
const hit = { table: "probe_hit", duration: "0", label: siteName };

export const sources = {
  slices: {
    name: "slices",
    table: "slice",
    lane: `e.track_id * ${DEPTHS} + e.depth`,
    duration: "e.dur",
    label: "e.name",
  },
  hits: { ...hit, name: "hits", lane: "+e.utid" },
  sites: { ...hit, name: "sites", lane: "+e.site_id" },
  marks: { ...hit, name: "marks", table: "mark", lane: "+e.utid" },
  samples: {
    name: "samples",
    table: "perf_sample",
    lane: "+e.utid",
    duration: "e.period",
    label: `(select f.name from stack_profile_callsite c cross join stack_profile_frame f on f.id = c.frame_id
             where c.id = e.callsite_id)`,
  },
  states: { name: "states", table: "thread_state", lane: "+e.utid", duration: "e.dur", label: "e.state" },
  counters: { name: "counters", table: "counter", lane: "+e.track_id", duration: "0", label: "null" },
  cpus: {
    name: "cpus",
    table: "sched",
    lane: "iif(e.utid = 0, null, e.cpu)",
    duration: "e.dur",
    label: "(select coalesce(name, tid) || '' from thread where id = e.utid)",
  },
} satisfies Record<string, Source>;

/** SQL for the duration of the row `e` of one of the sources' tables. */
export function durationIn(table: string): string {
  return Object.values(sources).find((source) => source.table === table)?.duration ?? "0";
}

/** The name of the source's index, which is built at the first call. */
export async function indexOf(trace: Trace, source: Source): Promise<string> {
  const index = `viewer_${source.name}`;
  await trace.prepare(`
    create table ${index}(lane not null, block, id, ts, primary key (lane, block)) without rowid;
    insert or ignore into ${index}
      select ${source.lane}, e.id | ${LAST_OF_BLOCK}, e.id, e.ts from ${source.table} e;
    create index ${index}_by_time on ${index}(lane, ts, block, id)`);
  return index;
}

/** SQL for the id of the lane's last row before a timestamp. */
function lastBefore(index: string, source: Source, lane: number, time: string): string {
  return `(
    select (select e.id from ${source.table} e
            where e.id between b.id and b.block and e.ts < ${time} and ${source.lane} = ${lane}
            order by e.id desc limit 1)
    from ${index} b where b.lane = ${lane} and b.ts < ${time}
    order by b.ts desc, b.block desc limit 1)`;
}

/** SQL for `walk(id)`: all rows that start in the span, and the last before it. */
export async function everyRow(trace: Trace, source: Source, lane: number, span: Span): Promise<string> {
  const start = trace.timestamp(span.start);
  return `with walk(id) as (
    select ${lastBefore(await indexOf(trace, source), source, lane, start)}
    union all
    select e.id from ${source.table} e
    where e.ts between ${start} and ${trace.timestamp(span.end)} and ${source.lane} = ${lane})`;
}

/**
 * SQL for `walk(id)`: from the span's end backwards, the last row that starts in each pixel, and
 * then the last before the span, which may reach into it.
 */
export async function walk(
  trace: Trace,
  source: Source,
  lane: number,
  span: Span,
  pixels: number,
): Promise<string> {
  const index = await indexOf(trace, source);
  const start = trace.timestamp(Math.floor(span.start));
  const step = Math.max(1, Math.floor((span.end - span.start) / pixels));
  return `with recursive walk(id) as (
    select ${lastBefore(index, source, lane, trace.timestamp(span.end + 1))}
    union all
    select ${lastBefore(index, source, lane, `last.ts - (last.ts - ${start}) % ${step}`)}
    from walk cross join ${source.table} last on last.id = walk.id where +last.ts >= ${start})`;
}

export async function itemsOf(
  trace: Trace,
  source: Source,
  lane: number,
  span: Span,
  pixels: number,
): Promise<Item[]> {
  const items = await trace.select<Item>(`${await walk(trace, source, lane, span, pixels)}
    select e.id, ${trace.since("e.ts")} as time, cast(${source.duration} as real) as duration,
           ${source.label} as label
    from walk cross join ${source.table} e on e.id = walk.id`);
  return items.reverse();
}

/** The hit of the same site that is next in this direction. */
export async function neighbourAtSite(
  trace: Trace,
  hitId: number,
  direction: 1 | -1,
): Promise<number | undefined> {
  const index = await indexOf(trace, sources.sites);
  const [beyond, order] = direction > 0 ? [">", "asc"] : ["<", "desc"];
  const [found] = await trace.select<{ id: number }>(`
    select e.id from (
      select * from ${index}
      where lane = (select site_id from probe_hit where id = ${hitId})
        and block ${beyond}= ${hitId} | ${LAST_OF_BLOCK}
      order by block ${order} limit 2) b
    cross join probe_hit e on e.id between b.id and b.block
    where +e.site_id = b.lane and e.id ${beyond} ${hitId} order by +e.id ${order} limit 1`);
  return found?.id;
}
