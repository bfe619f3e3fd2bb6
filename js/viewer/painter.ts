// Draws one frame of the timeline, from at most a few items for each pixel.
import { colorOf, formatNumber, formatTime } from "./format.js";
import type { Curve } from "./plot.js";
import { type Item, sources, type Source, type Span } from "./sources.js";

export const RULER_HEIGHT = 22;

const STATE_COLORS: Record<string, string | undefined> = {
  Running: "#6cc58c",
  R: "#c4d97a",
  "R+": "#c4d97a",
  D: "#eba05f",
};

export class Painter {
  private readonly style: CSSStyleDeclaration;

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly span: Span,
    private readonly width: number,
    private readonly selected: { table: string; id: number } | undefined,
  ) {
    this.style = getComputedStyle(context.canvas);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
  }

  private x(time: number): number {
    return ((time - this.span.start) / (this.span.end - this.span.start)) * this.width;
  }

  private use(color: string): void {
    this.context.fillStyle = this.context.strokeStyle = this.style.getPropertyValue(`--${color}`);
  }

  band(top: number, height: number): void {
    this.use("panel");
    this.context.fillRect(0, top, this.width, height);
  }

  ruler(height: number): void {
    const least = Math.max(1, ((this.span.end - this.span.start) * 110) / this.width);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    this.band(0, RULER_HEIGHT);
    const first = Math.max(0, Math.ceil(this.span.start / step) * step);
    for (let time = first; time < this.span.end; time += step) {
      this.use("grid");
      this.context.fillRect(Math.round(this.x(time)), 0, 1, height);
      const text = formatTime(time, step);
      const left = this.x(time) + 5;
      if (left + this.context.measureText(text).width > this.width) break;
      this.use("muted");
      this.context.fillText(text, left, RULER_HEIGHT / 2);
    }
  }

  cursor(time: number, height: number): void {
    this.use("accent");
    this.context.fillRect(Math.round(this.x(time)), 0, 1, height);
  }

  events(source: Source, items: readonly Item[], top: number, height: number): void {
    const { context } = this;
    const isPoint = source.duration === "0";
    items.forEach((item, i) => {
      const label = item.label ?? "";
      const left = Math.max(this.x(item.time), -9);
      const right = item.duration < 0 ? this.width : this.x(item.time + item.duration);
      if (right < 0) return;
      const width = Math.max(Math.min(right, this.width + 9) - left, isPoint ? 3 : 1.5);
      const edge = isPoint ? left - 1 : left;
      context.fillStyle =
        source === sources.states ? (STATE_COLORS[label] ?? "#8883") : colorOf(label);
      context.fillRect(edge, top + 1, width, height - 2);
      if (this.selected?.table === source.table && this.selected.id === item.id) {
        this.use("text");
        context.strokeRect(edge, top + 1, width, height - 2);
      }
      const textLeft = Math.max(left, 0) + 5;
      const room = (isPoint ? this.x(items[i + 1]?.time ?? this.span.end) : left + width) - textLeft;
      if (room < 24) return;
      if (isPoint || (source === sources.states && !STATE_COLORS[label])) this.use("muted");
      else context.fillStyle = "#14181f";
      const fits = Math.floor(room / 6.5);
      const text = label.length > fits ? `${label.slice(0, fits - 1)}…` : label;
      context.fillText(text, textLeft, top + height / 2, room - 2);
    });
  }

  /** Each value holds until the next, and the last until `end`. */
  curve({ points, sampled }: Curve, top: number, height: number, end: number): void {
    const { context } = this;
    if (points.length === 0) return;
    const low = Math.min(...points.map((point) => point.low));
    const high = Math.max(...points.map((point) => point.high));
    const y = (value: number): number =>
      top + 10 + (height - 20) * (high > low ? (high - value) / (high - low) : 0.5);
    this.use("accent");
    context.beginPath();
    points.forEach((point, i) => {
      const x = Math.max(this.x(point.time), -9);
      for (const value of [point.low, point.high, point.last]) context.lineTo(x, y(value));
      context.lineTo(Math.min(this.x(points[i + 1]?.time ?? end), this.width + 9), y(point.last));
      context.fillRect(x - 1.5, y(point.last) - 1.5, 3, 3);
    });
    context.stroke();
    this.use("muted");
    const note = sampled ? "   (one value per pixel; zoom in to see every spike)" : "";
    context.fillText(`${formatNumber(high)}${note}`, 4, top + 10);
    if (low < high) context.fillText(formatNumber(low), 4, top + height - 10);
  }
}
