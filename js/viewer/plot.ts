// One captured value over time.
import { sources, type Span, walk } from "./sources.js";
import { quote, type Trace } from "./trace.js";

export interface Plot {
  site: number;
  siteName: string;
  value: string;
}

/** The values in one pixel. `id` is one of its hits. */
export interface Point {
  id: number;
  time: number;
  low: number;
  high: number;
}

export interface Curve {
  points: Point[];
  /** Whether each point is a single hit of its pixel, and so may hide a spike. */
  sampled: boolean;
}

const MOST_HITS_TO_READ = 200_000;

export async function curveOf(trace: Trace, plot: Plot, span: Span, pixels: number): Promise<Curve> {
  const inSpan = `ts between ${trace.timestamp(span.start)} and ${trace.timestamp(span.end)}`;
  const [range] = await trace.select<{ hits: number | null }>(`
    select (select id from probe_hit where ${inSpan} order by id desc limit 1) -
           (select id from probe_hit where ${inSpan} order by id limit 1) as hits`);
  const sampled = (range?.hits ?? 0) > MOST_HITS_TO_READ;
  const hits = sampled
    ? `(${await walk(trace, sources.sites, plot.site, span, pixels)}
        select e.id, e.ts from walk cross join probe_hit e on e.id = walk.id)`
    : `(select id, ts from probe_hit where ${inSpan} and +site_id = ${plot.site})`;
  const value = "cast(coalesce(v.int_value, v.real_value) as real)";
  const points = await trace.select<Point>(`
    select min(h.id) as id, ${trace.since("min(h.ts)")} as time,
           min(${value}) as low, max(${value}) as high
    from ${hits} h cross join probe_value v on v.hit_id = h.id
    where +v.name = ${quote(plot.value)} and abs(${value}) < 9e999
    group by round(${trace.since("h.ts")} * ${pixels / (span.end - span.start)}) order by 2`);
  return { points, sampled };
}
