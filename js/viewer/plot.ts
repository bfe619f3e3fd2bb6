// One number over time: a captured value, or a counter.
import { everyRow, type Source, sources, type Span, walk } from "./sources.js";
import { quote, type Trace } from "./trace.js";

export interface Plot {
  site: number;
  siteName: string;
  value: string;
}

export interface Series {
  source: Source;
  lane: number;
  /** SQL on the row `e`. */
  value: string;
}

/** The values in one pixel. `id` is its last row. */
export interface Point {
  id: number;
  time: number;
  low: number;
  high: number;
  last: number;
}

export interface Curve {
  /** The first may be from before the span, since its value holds until the next. */
  points: Point[];
  /** Whether each point is a single row of its pixel, and so may hide a spike. */
  sampled: boolean;
}

const MOST_ROWS_TO_READ = 200_000;

export function seriesOf({ site, value }: Plot): Series {
  return {
    source: sources.sites,
    lane: site,
    value: `(select cast(coalesce(int_value, real_value) as real) from probe_value
             where hit_id = e.id and +name = ${quote(value)})`,
  };
}

export async function curveOf(trace: Trace, series: Series, span: Span, pixels: number): Promise<Curve> {
  const { source, lane, value } = series;
  const inSpan = `from ${source.table}
    where ts between ${trace.timestamp(span.start)} and ${trace.timestamp(span.end)}`;
  const [range] = await trace.select<{ count: number | null }>(`
    select (select id ${inSpan} order by id desc limit 1) - (select id ${inSpan} order by id limit 1) as count`);
  const sampled = (range?.count ?? 0) > MOST_ROWS_TO_READ;
  const rows = sampled ? walk(trace, source, lane, span, pixels) : everyRow(trace, source, lane, span);
  const points = await trace.select<Point>(`${await rows},
    sample as materialized (
      select e.id, ${trace.since("e.ts")} as time, ${value} as value
      from walk cross join ${source.table} e on e.id = walk.id),
    pixel as (
      select max(id) as id, max(time) as time, min(value) as low, max(value) as high
      from sample where abs(value) < 9e999 group by round(time * ${pixels / (span.end - span.start)}))
    select pixel.*, ${value} as last from pixel cross join ${source.table} e on e.id = pixel.id
    order by pixel.time`);
  return { points, sampled };
}
