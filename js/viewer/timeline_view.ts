// The timeline's canvas: what it shows, and fetching that without ever making a frame wait.
import type { Lane } from "./lanes.js";
import { Painter, RULER_HEIGHT } from "./painter.js";
import { type Curve, curveOf } from "./plot.js";
import { type Item, itemsOf, type Span } from "./sources.js";
import type { Trace } from "./trace.js";

export interface Selection {
  table: string;
  id: number;
}

interface Summary {
  span: Span;
  items?: Item[];
  curve?: Curve;
}

const SHORTEST_SPAN = 20;
const REACH_PIXELS = 5;

export class TimelineView {
  lanes: readonly Lane[] = [];
  selected: Selection | undefined;
  cursor: number | undefined;
  scrollTop = 0;
  private span: Span = { start: 0, end: 1 };
  private summaries = new Map<string, Summary>();
  private frame = 0;
  private fetching = false;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly trace: Trace,
    private readonly onError: (error: unknown) => void,
  ) {
    this.show(0, Infinity);
  }

  get length(): number {
    return this.span.end - this.span.start;
  }

  /** Keeps to the trace and a small margin. */
  show(start: number, wanted: number): void {
    const margin = Math.max(this.trace.duration * 0.02, SHORTEST_SPAN);
    const length = Math.min(Math.max(wanted, SHORTEST_SPAN), this.trace.duration + 2 * margin);
    start = Math.max(-margin, Math.min(start, this.trace.duration + margin - length));
    this.span = { start, end: start + length };
    this.canvas.ariaLabel = `Timeline from ${Math.round(start)} to ${Math.round(start + length)} ns`;
    this.redraw();
  }

  pan(pixels: number): void {
    this.show(this.span.start + (pixels * this.length) / this.canvas.clientWidth, this.length);
  }

  zoom(factor: number, x = this.canvas.clientWidth / 2): void {
    const length = Math.max(this.length * factor, SHORTEST_SPAN);
    this.show(this.timeAt(x) - (x / this.canvas.clientWidth) * length, length);
  }

  /** Puts the cursor there, and pans if that is out of sight. */
  reveal(time: number): void {
    this.cursor = time;
    if (time < this.span.start || time > this.span.end) this.show(time - this.length / 2, this.length);
    this.redraw();
  }

  pick(x: number, y: number): (Selection & { label?: string | null }) | undefined {
    const lane = this.visibleLanes().find(([{ height }, top]) => y >= top && y < top + height)?.[0];
    if (!lane || lane.kind === "heading" || y < RULER_HEIGHT) return undefined;
    const summary = this.summaries.get(lane.key);
    const { table } = lane.kind === "events" ? lane.source : lane.series.source;
    const time = this.timeAt(x);
    let reach = this.timeAt(x + REACH_PIXELS) - time;
    let nearest;
    const candidates: (Partial<Item> & Pick<Item, "id" | "time">)[] =
      summary?.items ?? summary?.curve?.points ?? [];
    for (const { id, label, time: start, duration = 0 } of candidates) {
      const distance = Math.max(start - time, duration < 0 ? 0 : time - start - duration, 0);
      if (distance > reach) continue;
      reach = distance;
      nearest = { table, id, label };
    }
    if (nearest || lane.kind !== "counter") return nearest;
    const held = candidates.filter((point) => point.time <= time).pop();
    return held && { table, id: held.id };
  }

  redraw(): void {
    this.canvas.ariaBusy = "true";
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
      if (!this.fetching) this.fetch().catch(this.onError);
    });
  }

  private timeAt(x: number): number {
    return this.span.start + (x / this.canvas.clientWidth) * this.length;
  }

  private visibleLanes(): [Lane, number][] {
    const visible: [Lane, number][] = [];
    const bottom = this.canvas.clientHeight;
    let top = RULER_HEIGHT - this.scrollTop;
    for (const lane of this.lanes) {
      if (top >= bottom) break;
      if (top + lane.height > 0) visible.push([lane, top]);
      top += lane.height;
    }
    return visible;
  }

  private draw(): void {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const context = this.canvas.getContext("2d");
    if (!context || width === 0) return;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    const painter = new Painter(context, this.span, width, this.selected);
    for (const [lane, top] of this.visibleLanes()) {
      const { items, curve } = this.summaries.get(lane.key) ?? {};
      if (lane.kind === "heading") painter.band(top, lane.height);
      if (lane.kind === "events" && items) painter.events(lane.source, items, top, lane.height);
      if (curve) painter.curve(curve, top, lane.height, this.trace.duration);
    }
    painter.ruler(height);
    if (this.cursor !== undefined) painter.cursor(this.cursor, height);
  }

  /** Until a lane's new summary is here, frames show its old one, moved and stretched. */
  private async fetch(): Promise<void> {
    const { span, trace } = this;
    const pixels = this.canvas.clientWidth;
    const lanes = this.visibleLanes().map(([lane]) => lane);
    const stale = lanes.filter(({ key }) => this.summaries.get(key)?.span !== span);
    this.canvas.ariaBusy = String(stale.length > 0);
    if (stale.length === 0 || pixels === 0) return;
    this.fetching = true;
    try {
      for (const lane of stale) {
        const summary: Summary = { span };
        if ("series" in lane) summary.curve = await curveOf(trace, lane.series, span, pixels);
        if (lane.kind === "events") {
          summary.items = await itemsOf(trace, lane.source, lane.lane, span, pixels);
        }
        this.summaries.set(lane.key, summary);
        this.redraw();
      }
    } finally {
      this.fetching = false;
    }
    const shown = new Set(this.visibleLanes().map(([{ key }]) => key));
    this.summaries = new Map([...this.summaries].filter(([key]) => shown.has(key)));
  }
}
