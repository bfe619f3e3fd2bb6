// A loaded trace, and the SQL that the rest of the viewer asks it.
import { type QueryOptions, type SqlValue, TraceProcessor, type TraceSource } from "jitprobe";

export type Cell = SqlValue;

export interface Table {
  columns: readonly string[];
  rows: readonly (readonly Cell[])[];
}

function narrow(cell: Cell): Cell {
  return typeof cell === "bigint" && Number.isSafeInteger(Number(cell)) ? Number(cell) : cell;
}

export class Trace {
  /** The first timestamp. The viewer's times count from it, so that they fit a number. */
  origin = 0n;
  duration = 1;
  warnings: readonly string[] = [];
  hasSamples = false;
  private readonly prepared = new Map<string, Promise<Table>>();

  private constructor(private readonly processor: TraceProcessor) {}

  /** The trace stays open until `closing` is aborted. */
  static async load(
    input: TraceSource,
    closing: AbortSignal,
    onProgress: (bytes: number) => void,
  ): Promise<Trace> {
    const trace = new Trace(await TraceProcessor.create());
    closing.addEventListener("abort", () => void trace.processor.close());
    try {
      trace.warnings = await trace.processor.load(input, { signal: closing, onProgress });
      await trace.readBounds();
      return trace;
    } catch (error) {
      await trace.processor.close();
      throw error;
    }
  }

  private async readBounds(): Promise<void> {
    const [bounds] = await this.select<{ origin: number | bigint | null; duration: number | null }>(
      "select start_ts as origin, cast(end_ts - start_ts as real) as duration from trace_bounds",
    );
    this.origin = BigInt(bounds?.origin ?? 0);
    this.duration = Math.max(bounds?.duration ?? 0, 1);
    this.hasSamples = (await this.select("select id from perf_sample limit 1")).length > 0;
  }

  query(sql: string, options?: QueryOptions): Promise<Table> {
    return this.processor.query(sql, options);
  }

  /** Rows as objects. An integer is a number, unless that would round it. */
  async select<Row>(sql: string): Promise<Row[]> {
    const { columns, rows } = await this.query(sql);
    return rows.map(
      (row) => Object.fromEntries(columns.map((name, i) => [name, narrow(row[i] ?? null)])) as Row,
    );
  }

  /** Runs these statements at the first call only. */
  async prepare(sql: string): Promise<void> {
    if (!this.prepared.has(sql)) this.prepared.set(sql, this.query(sql));
    await this.prepared.get(sql);
  }

  /** SQL for the viewer's time of a timestamp. */
  since(column: string): string {
    return `cast(${column} - (${String(this.origin)}) as real)`;
  }

  /** SQL for the timestamp of one of the viewer's times. */
  timestamp(time: number): string {
    return `(${String(this.origin + BigInt(Math.round(time)))})`;
  }
}

export function quote(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
