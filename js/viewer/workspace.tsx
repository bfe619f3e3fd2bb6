// An open trace: its problems, the timeline and the tabs below.
import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";

import { HitDetails, SpanDetails } from "./details.js";
import { FlameGraph } from "./flame_graph.js";
import { useKeys, useLoaded } from "./hooks.js";
import { type Lane, plotLane } from "./lanes.js";
import type { Plot } from "./plot.js";
import { SampleDetails } from "./sample_details.js";
import { neighbourAtSite } from "./sources.js";
import { HotPaths, SqlBox } from "./tables.js";
import { Timeline } from "./timeline.js";
import type { Selection } from "./timeline_view.js";
import type { Trace } from "./trace.js";

const TABS = ["Selection", "Hot paths", "Flame graph", "SQL"] as const;

function Problems({ trace }: { trace: Trace }): VNode | null {
  const { value: counts = [] } = useLoaded(
    () =>
      trace.select<{ text: string }>(`
        select replace(name, '_', ' ') || ': ' || value as text from stats
        where value != 0 and severity != 'info'`),
    [],
  );
  if (counts.length + trace.warnings.length === 0) return null;
  return (
    <div class="problems" role="alert">
      <strong>This trace has problems.</strong> {counts.map(({ text }) => text).join(" · ")}
      {trace.warnings.map((warning) => (
        <div>{warning}</div>
      ))}
    </div>
  );
}

function isHit(selection: Selection | undefined): boolean {
  return selection?.table === "probe_hit" || selection?.table === "mark";
}

/** From a slice, the steps start at its begin; from nothing, at the first hit. */
async function hitAfter(
  trace: Trace,
  from: Selection | undefined,
  direction: 1 | -1,
  sameSite: boolean,
): Promise<number | undefined> {
  let condition = "true";
  if (from && isHit(from)) {
    if (sameSite) return neighbourAtSite(trace, from.id, direction);
    condition = `id = ${from.id + direction}`;
  } else if (from) {
    condition = `ts >= (select ts from ${from.table} where id = ${from.id})`;
  }
  const [hit] = await trace.select<{ id: number }>(`select id from probe_hit where ${condition} limit 1`);
  return hit?.id;
}

interface Props {
  trace: Trace;
  lanes: readonly Lane[];
  onError: (error: unknown) => void;
}

export function Workspace({ trace, lanes, onError }: Props): VNode {
  const [selected, setSelected] = useState<Selection>();
  const [tab, setTab] = useState<(typeof TABS)[number]>("Selection");
  const [plots, setPlots] = useState<Plot[]>([]);
  const allLanes = useMemo(() => [...plots.map(plotLane), ...lanes], [plots, lanes]);
  // Steps wait for each other, so that none is lost when keys come faster than answers.
  const latest = useRef(Promise.resolve(selected));

  const select = (next: (from?: Selection) => Promise<Selection | undefined>): void => {
    latest.current = latest.current.then(next).catch((error: unknown) => {
      onError(error);
      return undefined;
    });
    void latest.current.then(setSelected);
    setTab("Selection");
  };
  const step = (direction: 1 | -1, sameSite: boolean) => () =>
    select(async (from) => {
      const id = await hitAfter(trace, from, direction, sameSite);
      return id === undefined ? from : { table: "probe_hit", id };
    });
  useKeys({ ",": step(-1, false), ".": step(1, false), "<": step(-1, true), ">": step(1, true) });

  const togglePlot = (plot: Plot): void => {
    const others = plots.filter(({ site, value }) => site !== plot.site || value !== plot.value);
    setPlots(others.length < plots.length ? others : [...plots, plot]);
  };

  return (
    <>
      <Problems trace={trace} />
      <Timeline
        trace={trace}
        lanes={allLanes}
        selected={selected}
        onSelect={(selection) => select(() => Promise.resolve(selection))}
        onError={onError}
      />
      <nav>
        <div role="tablist">
          {TABS.map((name) => (
            <button role="tab" aria-selected={name === tab} onClick={() => setTab(name)}>
              {name}
            </button>
          ))}
        </div>
        <span class="muted">
          <kbd>W</kbd><kbd>S</kbd> zoom <kbd>A</kbd><kbd>D</kbd> pan <kbd>F</kbd> focus <kbd>0</kbd> all{" "}
          <kbd>,</kbd><kbd>.</kbd> step hits <kbd>&lt;</kbd><kbd>&gt;</kbd> at this site
        </span>
      </nav>
      <section role="tabpanel">
        {tab === "Selection" &&
          (!selected ? (
            <p class="muted">Click a hit, a slice or a sample, or press . for the first hit.</p>
          ) : isHit(selected) ? (
            <HitDetails trace={trace} id={selected.id} plots={plots} onPlot={togglePlot} />
          ) : selected.table === "perf_sample" ? (
            <SampleDetails trace={trace} id={selected.id} />
          ) : (
            <SpanDetails trace={trace} selected={selected} />
          ))}
        {tab === "Hot paths" && <HotPaths trace={trace} />}
        {tab === "Flame graph" && <FlameGraph trace={trace} />}
        <div hidden={tab !== "SQL"}>
          <SqlBox trace={trace} />
        </div>
      </section>
    </>
  );
}
