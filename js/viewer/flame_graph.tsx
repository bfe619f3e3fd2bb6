// Samples or slices, merged by their stack of names. Regions overlap, so they are left out.
import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { colorOf, formatTime } from "./format.js";
import { useLoaded } from "./hooks.js";
import type { Trace } from "./trace.js";

interface Frame {
  name: string;
  total: number;
  children: Frame[];
}

const NARROWEST_SHARE = 0.002;
const DEEPEST_SHOWN = 100;

const STACKS = {
  Samples: "(select *, 0 as own_dur from sample_stack)",
  Slices: "slice_stack",
};

/** The root has jitprobe's own time, which is in no frame. */
async function framesOf(trace: Trace, table: string): Promise<Frame & { own: number }> {
  const root = { name: "All", total: 0, children: [] as Frame[], own: 0 };
  const stacks = await trace.select<{ parent: number | null; name: string; total: number; own: number }>(`
    select parent_id as parent, ifnull(name, '') as name, cast(self_dur as real) as total,
           cast(own_dur as real) as own from ${table}`);
  const frames = stacks.map((stack) => ({ ...stack, children: [] as Frame[] }));
  // A stack comes after its parent.
  for (const frame of [...frames].reverse()) {
    const parent = frames[frame.parent ?? -1] ?? root;
    parent.total += frame.total;
    parent.children.push(frame);
    root.own += frame.own;
  }
  return root;
}

function Flames({ trace, table }: { trace: Trace; table: string }): VNode {
  const { value: root, error } = useLoaded(() => framesOf(trace, table), []);
  const [focus, setFocus] = useState<Frame>();
  if (!root) return <p role={error ? "alert" : "status"}>{error ?? "Reading…"}</p>;
  if (root.total === 0 && root.own > 0) return <p class="muted">All slices are too short to time.</p>;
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
        {frame.children
          .filter(({ total }) => depth < DEEPEST_SHOWN && total > top.total * NARROWEST_SHARE)
          .sort((a, b) => b.total - a.total)
          .map((child) => draw(child, frame.total, depth + 1))}
      </div>
    </div>
  );
  return (
    <div class="flames">
      <p class="muted">
        Click a frame to zoom in, and the top one to zoom out.
        {root.own > 0 && ` The probes' own ${formatTime(root.own)} is taken out.`}
      </p>
      {draw(top, top.total, 0)}
    </div>
  );
}

export function FlameGraph({ trace }: { trace: Trace }): VNode {
  const [table, setTable] = useState(trace.hasSamples ? STACKS.Samples : STACKS.Slices);
  return (
    <>
      {trace.hasSamples && (
        <p>
          {Object.entries(STACKS).map(([name, its]) => (
            <button aria-pressed={its === table} onClick={() => setTable(its)}>
              {name}
            </button>
          ))}
        </p>
      )}
      <Flames key={table} trace={trace} table={table} />
    </>
  );
}
