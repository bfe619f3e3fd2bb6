// Slices, merged by their stack of names. Regions overlap them and each other, so they are left out.
import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { colorOf, formatTime } from "./format.js";
import { useLoaded } from "./hooks.js";
import type { Trace } from "./trace.js";

interface Frame {
  name: string;
  total: number;
  children: Map<string, Frame>;
}

interface Slice {
  id: number;
  track: number;
  depth: number;
  name: string;
  dur: number;
}

const PAGE_ROWS = 50_000;
const NARROWEST_SHARE = 0.002;
const DEEPEST_SHOWN = 100;

async function framesOf(trace: Trace): Promise<Frame> {
  const root: Frame = { name: "All", total: 0, children: new Map() };
  const stacks = new Map<number, Frame[]>();
  for (let last = -1; ; ) {
    const slices = await trace.select<Slice>(`
      select id, track_id as track, depth, ifnull(name, '') as name,
             cast(iif(dur < 0, ${trace.timestamp(trace.duration)} - ts, dur) as real) as dur
      from slice where id > ${last} and +track_id not in (select id from track where type = 'region')
      order by id limit ${PAGE_ROWS}`);
    if (slices.length === 0) return root;
    for (const { id, track, depth, name, dur } of slices) {
      last = id;
      const stack = stacks.get(track) ?? [];
      const parent = stack[depth - 1] ?? root;
      const frame = parent.children.get(name) ?? { name, total: 0, children: new Map<string, Frame>() };
      frame.total += dur;
      if (parent === root) root.total += dur;
      parent.children.set(name, frame);
      stack[depth] = frame;
      stacks.set(track, stack);
    }
  }
}

export function FlameGraph({ trace }: { trace: Trace }): VNode {
  const { value: root, error } = useLoaded(() => framesOf(trace), []);
  const [focus, setFocus] = useState<Frame>();
  if (!root) return <p role={error ? "alert" : "status"}>{error ?? "Reading…"}</p>;
  if (root.total === 0) return <p class="muted">There are no slices. Regions are under Hot paths.</p>;
  const top = focus ?? root;
  const draw = (frame: Frame, whole: number, depth: number): VNode => (
    <div style={{ width: `${(100 * frame.total) / whole}%` }}>
      <button
        style={{ background: colorOf(frame.name) }}
        title={`${frame.name}: ${formatTime(frame.total)}`}
        onClick={() => setFocus(frame === top ? undefined : frame)}
      >
        {frame.name} · {formatTime(frame.total)}
      </button>
      <div class="children">
        {[...frame.children.values()]
          .filter(({ total }) => depth < DEEPEST_SHOWN && total > top.total * NARROWEST_SHARE)
          .sort((a, b) => b.total - a.total)
          .map((child) => draw(child, frame.total, depth + 1))}
      </div>
    </div>
  );
  return (
    <div class="flames">
      <p class="muted">Click a frame to zoom in, and the top one to zoom out.</p>
      {draw(top, top.total, 0)}
    </div>
  );
}
