// The rows of the timeline.
import { type Plot, type Series, seriesOf } from "./plot.js";
import { DEPTHS, indexOf, type Source, sources } from "./sources.js";
import type { Trace } from "./trace.js";

export type Lane = { key: string; title: string; height: number } & (
  | { kind: "heading" }
  | { kind: "events"; source: Source; lane: number }
  | { kind: "plot" | "counter"; series: Series }
);

function heading(key: string, title: string): Lane {
  return { kind: "heading", key, title, height: 24 };
}

function events(source: Source, lane: number, title: string): Lane {
  return { kind: "events", key: `${source.name} ${lane}`, title, height: 20, source, lane };
}

export function plotLane(plot: Plot): Lane {
  const title = `${plot.value} at ${plot.siteName}`;
  return { kind: "plot", key: `plot ${plot.site} ${plot.value}`, title, height: 84, series: seriesOf(plot) };
}

function counter(track: number, title: string): Lane {
  const series = { source: sources.counters, lane: track, value: "e.value" };
  return { kind: "counter", key: `counter ${track}`, title, height: 44, series };
}

export async function lanesOf(trace: Trace): Promise<Lane[]> {
  const used = async (source: Source): Promise<number[]> => {
    const sql = `select distinct lane from ${await indexOf(trace, source)} order by 1`;
    return (await trace.select<{ lane: number }>(sql)).map(({ lane }) => lane);
  };
  const groups = new Map<string, Lane[]>();
  const add = (group: string, lane: Lane): void => {
    if (!groups.has(group)) groups.set(group, []);
    groups.get(group)?.push(lane);
  };

  for (const cpu of await used(sources.cpus)) add("cpus", events(sources.cpus, cpu, `CPU ${cpu}`));
  for (const utid of await used(sources.states)) {
    add(`thread ${utid}`, events(sources.states, utid, "State"));
  }
  const trackRows = await trace.select<{ id: number; name: string | null; owner: string }>(`
    select track.id, track.name, coalesce('thread ' || t.utid, 'process ' || p.upid, 'global') as owner
    from track left join thread_track t using (id) left join process_track p using (id)`);
  const tracks = new Map(trackRows.map((track) => [track.id, track]));
  for (const lane of await used(sources.slices)) {
    const track = tracks.get(Math.floor(lane / DEPTHS));
    const title = lane % DEPTHS === 0 ? (track?.name ?? "Slices") : "";
    add(track?.owner ?? "global", events(sources.slices, lane, title));
  }
  const threadLanes = [[sources.marks, "Marks"], [sources.hits, "Probe hits"], [sources.samples, "Samples"]] as const;
  for (const [source, title] of threadLanes) {
    for (const utid of await used(source)) add(`thread ${utid}`, events(source, utid, title));
  }
  const counters = await trace.select<{ id: number; title: string; owner: string }>(`
    select track.id, ifnull('CPU ' || c.cpu || ' ', '') || ifnull(track.name, 'Counter') as title,
           coalesce('thread ' || t.utid, 'process ' || p.upid, iif(c.cpu is null, 'global', 'cpus')) as owner
    from counter_track track left join thread_counter_track t using (id)
      left join process_counter_track p using (id) left join cpu_counter_track c using (id)
    where track.id in (select lane from ${await indexOf(trace, sources.counters)})
    order by c.cpu, track.name`);
  for (const { id, title, owner } of counters) add(owner, counter(id, title));

  const owners = await trace.select<{ key: string; title: string }>(`
    select 'process ' || upid as key, coalesce(name, 'Process') || ifnull(' ' || pid, '') as title,
           sort_index as first, upid, null as second, -1 as utid from process
    union all
    select 'thread ' || utid, coalesce(t.name, 'Thread') || ifnull(' ' || tid, '') ||
           iif(p.name != ifnull(t.name, ''), ' · ' || p.name, ''), p.sort_index, upid, t.sort_index, utid
    from thread t left join process p using (upid) order by 3, 4, 5, 6`);
  return [{ key: "cpus", title: "Scheduling" }, { key: "global", title: "Global" }, ...owners].flatMap(
    ({ key, title }) => {
      const lanes = groups.get(key);
      return lanes ? [heading(key, title), ...lanes] : [];
    },
  );
}
