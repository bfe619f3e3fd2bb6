// Tables of results: the hot paths and the SQL box.
import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";

import { formatCell, messageOf } from "./format.js";
import { useLoaded } from "./hooks.js";
import type { Cell, Table, Trace } from "./trace.js";

const ROWS_SHOWN = 1000;
const MOST_ROWS = 1_000_000;

function isNumber(cell: Cell | undefined): cell is number | bigint {
  return typeof cell === "number" || typeof cell === "bigint";
}

function compare(a: Cell = null, b: Cell = null): number {
  if (isNumber(a) && isNumber(b)) return Number(a > b) - Number(a < b);
  if (a === null || b === null) return Number(b === null) - Number(a === null);
  return formatCell(a).localeCompare(formatCell(b));
}

function SortableTable({ table }: { table: Table }): VNode {
  const [sort, setSort] = useState<{ column: number; sign: number }>();
  const rows = useMemo(() => {
    if (!sort) return table.rows;
    return [...table.rows].sort((a, b) => sort.sign * compare(a[sort.column], b[sort.column]));
  }, [table, sort]);
  const header = (name: string, column: number): VNode => {
    const sign = sort?.column === column ? sort.sign : 0;
    return (
      <th
        class={isNumber(rows[0]?.[column]) ? "number" : ""}
        aria-sort={sign === 0 ? "none" : sign > 0 ? "ascending" : "descending"}
      >
        <button onClick={() => setSort({ column, sign: sign < 0 ? 1 : -1 })}>{name}</button>
      </th>
    );
  };
  return (
    <>
      <table class="result">
        <thead>
          <tr>{table.columns.map(header)}</tr>
        </thead>
        <tbody>
          {rows.slice(0, ROWS_SHOWN).map((row) => (
            <tr>
              {row.map((cell) => (
                <td class={isNumber(cell) ? "number" : ""}>{formatCell(cell)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <p class="muted">
        {rows.length > ROWS_SHOWN && `The first ${ROWS_SHOWN} of `}
        {rows.length} {rows.length === 1 ? "row" : "rows"}
      </p>
    </>
  );
}

const label = (id: string): string => `(select label from probe_site where id = ${id})`;
const HOT_PATHS = {
  Slices: `select name, count, self_dur as self_ns, total_dur as total_ns, own_dur as own_ns
    from slice_total order by 3 desc`,
  Regions: `select name, count, total_dur as total_ns, median_dur as median_ns, p99_dur as p99_ns
    from region_total order by 3 desc`,
  Sites: `select label as site, kind, (select name from code where id = code_id) as code, hits
    from probe_site where hits > 0 order by hits desc`,
  Transitions: `select ${label("from_site_id")} as "from", ${label("to_site_id")} as "to", count,
    dur as total_ns, dur / count as mean_ns from probe_transition order by count desc`,
  Chains: `select ${[1, 2, 3, 4].map((i) => label(`site_id_${i}`)).join(" || ' > ' || ")} as chain, count
    from probe_chain order by count desc`,
};

const functionName = (id: string): string => `(select name from function_total where id = ${id})`;
const HOT_FUNCTIONS = {
  Functions: `select name, kind, samples, self_dur as self_ns, total_dur as total_ns, module
    from function_total order by 4 desc`,
  Tiers: `select ${functionName("function_id")} as name, tier, self_dur as self_ns, total_dur as total_ns
    from function_tier where tier not null order by 3 desc`,
  Callers: `select ${functionName("callee_id")} as name, ${functionName("caller_id")} as caller,
    total_dur as total_ns from function_call order by 3 desc`,
};

export function HotPaths({ trace }: { trace: Trace }): VNode {
  const [sql, setSql] = useState(trace.hasSamples ? HOT_FUNCTIONS.Functions : HOT_PATHS.Slices);
  const { value, error } = useLoaded(async () => ({ sql, table: await trace.query(sql) }), [sql]);
  return (
    <div>
      <p>
        {Object.entries({ ...(trace.hasSamples ? HOT_FUNCTIONS : {}), ...HOT_PATHS }).map(([name, its]) => (
          <button aria-pressed={its === sql} onClick={() => setSql(its)}>
            {name}
          </button>
        ))}
      </p>
      {error && <p role="alert">{error}</p>}
      {value?.sql === sql && <SortableTable key={sql} table={value.table} />}
    </div>
  );
}

export function SqlBox({ trace }: { trace: Trace }): VNode {
  const [sql, setSql] = useState("select name, count(*), sum(dur) from slice group by name");
  const [result, setResult] = useState<{ table?: Table; error?: string }>({});
  const [running, setRunning] = useState(false);
  const cancelling = useRef<AbortController>(null);
  const run = (): void => {
    if (running) return;
    const controller = (cancelling.current = new AbortController());
    const onProgress = (rows: number): void => {
      if (rows > MOST_ROWS) controller.abort(new Error(`More than ${MOST_ROWS} rows: add a LIMIT.`));
    };
    setResult({});
    setRunning(true);
    void trace
      .query(sql, { signal: controller.signal, onProgress })
      .then((table) => setResult({ table }), (error: unknown) => setResult({ error: messageOf(error) }))
      .finally(() => setRunning(false));
  };
  return (
    <div>
      <div class="sql">
        <textarea
          aria-label="SQL"
          rows={3}
          spellcheck={false}
          value={sql}
          onInput={({ currentTarget }) => setSql(currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
          }}
        />
        <button title="Ctrl+Enter" onClick={running ? () => cancelling.current?.abort(new Error("Cancelled.")) : run}>
          {running ? "Cancel" : "Run"}
        </button>
      </div>
      {result.error && <p role="alert">{result.error}</p>}
      {result.table && <SortableTable table={result.table} />}
    </div>
  );
}
