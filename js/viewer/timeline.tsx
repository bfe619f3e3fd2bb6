// The timeline's labels, mouse and keys.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import { useKeys } from "./hooks.js";
import type { Lane } from "./lanes.js";
import { RULER_HEIGHT } from "./painter.js";
import { durationIn } from "./sources.js";
import { type Selection, TimelineView } from "./timeline_view.js";
import type { Trace } from "./trace.js";

interface Props {
  trace: Trace;
  lanes: readonly Lane[];
  selected: Selection | undefined;
  onSelect: (selection: Selection | undefined) => void;
  onError: (error: unknown) => void;
}

const KEY_ZOOM = 1.4;
const KEY_PAN_PIXELS = 80;
const CLICK_PIXELS = 4;

export function Timeline({ trace, lanes, selected, onSelect, onError }: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const scroller = useRef<HTMLDivElement>(null);
  const view = useRef<TimelineView>(null);
  const pointer = useRef<{ x?: number; dragged: number }>({ dragged: 0 }).current;

  useLayoutEffect(() => {
    if (!canvas.current) return;
    view.current = new TimelineView(canvas.current, trace, (error) => {
      // A trace that was replaced fails its last queries.
      if (canvas.current) onError(error);
    });
    const observer = new ResizeObserver(() => view.current?.pan(0));
    observer.observe(canvas.current);
    return () => observer.disconnect();
  }, [trace]);

  useLayoutEffect(() => {
    if (!view.current) return;
    view.current.lanes = lanes;
    view.current.selected = selected;
    if (!selected) view.current.cursor = undefined;
    view.current.redraw();
  });

  const withSelection = (use: (time: number, duration: number) => void): void => {
    if (!selected) return;
    trace
      .select<{ time: number; duration: number }>(
        `select ${trace.since("ts")} as time, cast(${durationIn(selected.table)} as real) as duration
         from ${selected.table} e where id = ${selected.id}`,
      )
      .then(([row]) => {
        if (row) use(row.time, row.duration < 0 ? trace.duration - row.time : row.duration);
      }, onError);
  };
  useEffect(() => {
    withSelection((time, duration) => {
      if (!view.current) return;
      if (duration === 0) view.current.reveal(time);
      else view.current.cursor = undefined;
      view.current.redraw();
    });
  }, [selected]);

  useKeys({
    w: () => view.current?.zoom(1 / KEY_ZOOM, pointer.x),
    s: () => view.current?.zoom(KEY_ZOOM, pointer.x),
    a: () => view.current?.pan(-KEY_PAN_PIXELS),
    d: () => view.current?.pan(KEY_PAN_PIXELS),
    0: () => view.current?.show(0, Infinity),
    f: () =>
      withSelection((time, duration) => {
        const length = duration * 1.25 || (view.current?.length ?? 0) / 20;
        view.current?.show(time + (duration - length) / 2, length);
      }),
  });

  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    if (event.shiftKey) scroller.current?.scrollBy(0, event.deltaY || event.deltaX);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.current?.pan(event.deltaX);
    else view.current?.zoom(Math.exp(event.deltaY / 400), event.offsetX);
  };
  const onPointerMove = (event: PointerEvent): void => {
    const moved = event.offsetX - (pointer.x ?? event.offsetX);
    pointer.x = event.offsetX;
    if (event.buttons === 1) {
      pointer.dragged += Math.abs(moved) + Math.abs(event.movementY);
      view.current?.pan(-moved);
      scroller.current?.scrollBy(0, -event.movementY);
    } else if (canvas.current) {
      canvas.current.title = view.current?.pick(event.offsetX, event.offsetY)?.label ?? "";
    }
  };

  return (
    <section class="timeline">
      <div
        class="lanes"
        ref={scroller}
        style={{ marginTop: `${RULER_HEIGHT}px` }}
        onScroll={({ currentTarget }) => {
          if (!view.current) return;
          view.current.scrollTop = currentTarget.scrollTop;
          view.current.redraw();
        }}
      >
        {lanes.map(({ key, kind, title, height }) => (
          <div key={key} class={kind} title={title} style={{ height: `${height}px` }}>
            {title}
          </div>
        ))}
        {lanes.length === 0 && <p>This trace has no timed events.</p>}
      </div>
      <canvas
        ref={canvas}
        role="img"
        onWheel={onWheel}
        onPointerMove={onPointerMove}
        onPointerLeave={() => (pointer.x = undefined)}
        onPointerDown={(event) => {
          pointer.dragged = 0;
          event.currentTarget.setPointerCapture(event.pointerId);
        }}
        onClick={({ offsetX, offsetY }) => {
          if (pointer.dragged < CLICK_PIXELS) onSelect(view.current?.pick(offsetX, offsetY));
        }}
      />
    </section>
  );
}
