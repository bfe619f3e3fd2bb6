// The same queries and conversions, by the command and in WebAssembly.
import assert from "node:assert/strict";
import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";

import { command, folder, packageFolder, run, skipWithoutWebAssembly, write } from "./support.mjs";

skipWithoutWebAssembly();
const { TraceProcessor } = await import("../../js/dist/esm/index.js");

const SAMPLES = join(packageFolder, "../../shared/samples");
const TABLES = `slice thread process track counter sched thread_state flow args stats trace_bounds
  probe_site probe_hit probe_value mark code`.split(/\s+/);
const QUERIES = [
  ...TABLES.map((table) => `select * from ${table}`),
  "select name, count(*), sum(dur), avg(dur), max(depth) from slice group by 1 order by 1",
  "select hit_text(id) from probe_hit",
  "select d.* from code, disassembly(code.id) d",
];

/** Each row as one exact text. Both sides hold these to 2,000 rows, spread over the result. */
function golden(sql, width) {
  const columns = Array.from({ length: width }, (_, i) => `c${i}`);
  // SQLite's decimal digits depend on the size of long double, so a real is given in binary.
  const power = (c) => `cast(log2(abs(${c})) as integer)`;
  const binary = (c) => `cast(${c} / pow(2, ${power(c)} - 54) as integer) || 'p' || ${power(c)}`;
  const exact = (c) => `iif(typeof(${c}) = 'real', ifnull(${binary(c)}, 0), hex(${c}))`;
  return `with result(${columns}) as (${sql}),
    numbered as (select *, row_number() over () n from result)
    select n || ' ' || ${columns.map((c) => `typeof(${c}) || ${exact(c)}`).join(" || ")} as row
    from numbered where n % (select count(*) / 2000 + 1 from result) = 0`;
}

async function compare(path) {
  const processor = await TraceProcessor.create();
  const warnings = await processor.load(createReadStream(path));
  const parts = [];
  for (const sql of QUERIES) {
    const { columns } = await processor.query(`${sql} limit 0`);
    parts.push(`select * from (${golden(sql, columns.length)})`);
  }
  const sql = parts.join(" union all ");
  const { rows } = await processor.query(sql);
  await processor.close();
  const native = run(command, "query", path, sql, "--format", "json");
  assert.deepEqual(rows.flat(), JSON.parse(native.stdout).map(({ row }) => row));
  for (const warning of warnings) assert.ok(native.stderr.includes(warning), warning);
  assert.equal(warnings.length > 0, native.stderr !== "");

  for (const format of ["perfetto", "json", "systrace"]) {
    run(command, "convert", path, "--to", format, "-o", `out.${format}`);
    const { blob } = await TraceProcessor.convert(createReadStream(path), format);
    const expected = readFileSync(join(folder, `out.${format}`));
    assert.ok(expected.equals(Buffer.from(await blob.arrayBuffer())), `${format} differs`);
  }
}

const recording = join(folder, "jit.jpt");
run(command, "record", "-o", recording, "--", resolve(command, "../../examples/regex_jit"));

test("a JIT's recording", () => compare(recording));

test("disassembly covers the code, and hit_text is what print shows", async (t) => {
  const processor = await TraceProcessor.create();
  t.after(() => processor.close());
  await processor.load(createReadStream(recording));
  const rowsOf = async (sql) => (await processor.query(sql)).rows;
  assert.deepEqual(
    await rowsOf(`select c.id, min(d.address), sum(d.size), max(d.text like 'ret%')
      from code c, disassembly(c.id) d group by 1`),
    await rowsOf("select id, address, size, 1 from code"),
  );
  assert.deepEqual(
    await rowsOf(`select site_id, d.address + d.size, text from code c, disassembly(c.id) d
      where site_id is not null order by 1`),
    await rowsOf("select id, pc, null from probe_site where code_id is not null"),
  );
  assert.deepEqual(await rowsOf("select hit_text(-1), count(*) from disassembly(1e9)"), [[null, 0]]);
  await assert.rejects(rowsOf("select * from disassembly"), /takes the id/);

  const printed = run(command, "print", recording).stdout;
  const texts = await rowsOf("select hit_text(id) t from probe_hit where t != '' limit 100");
  assert.ok(texts.length > 0);
  for (const line of texts.join("\n").split("\n")) assert.ok(printed.includes(`${line}\n`), line);
});

test("JSON", () => {
  const events = Array.from({ length: 300 }, (_, i) => ({
    pid: 1, tid: i % 3, ts: 1e12 + i * 1.001, dur: 2, ph: "XiC"[i % 3], name: `é${i % 7}`,
    args: { value: i / 7 },
  }));
  return compare(join(folder, write("events.json", JSON.stringify(events))));
});

for (const format of ["chrome_json", "fuchsia", "htrace", "perfetto", "rawtrace", "systrace"]) {
  test(`samples of ${format}`, { skip: !existsSync(SAMPLES) }, async (t) => {
    for (const name of readdirSync(join(SAMPLES, format))) {
      if (name === "rawtrace.data") continue; // not a format that we read
      await t.test(name, () => compare(join(SAMPLES, format, name)));
    }
  });
}
