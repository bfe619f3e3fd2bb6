// node sqlite.mjs PACKAGE MODULE ROWS [ROUNDS]
// Runs SQLite under its own loader. Prints the nanoseconds of the queries, then their results.
// A module may import `peer.mark`: it stores the id and the time, and the count is printed last.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, file, rows, rounds = 1] = process.argv.slice(2);
const events = new Float64Array(1 << 17);
let marks = 0;
function mark(id) {
  const slot = (marks++ * 2) & (events.length - 1);
  events[slot] = id;
  events[slot + 1] = performance.now();
}

const { default: load } = await import(pathToFileURL(`${folder}/dist/node.mjs`));
const bytes = readFileSync(file);
let instantiated = false;
const sqlite = await load({
  instantiateWasm: async (imports, done) => {
    const { instance, module } = await WebAssembly.instantiate(bytes, { ...imports, peer: { mark } });
    instantiated = true;
    done(instance, module);
  },
});
if (!instantiated) throw new Error("the loader took its own module");

function work() {
  const db = new sqlite.oo1.DB(":memory:");
  db.createFunction("twice", (_, value) => 2 * value);
  db.exec(`
    create table t(id integer primary key, bucket, word);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < ${rows})
      insert into t select i, i * 7919 % 101, printf('%x', i * 2654435761 % 1000003) from n;
    create index by_word on t(word);
    update t set bucket = bucket + 1 where word like 'a%';`);
  const results = [
    db.selectArrays("select bucket, count(*), max(word) from t group by 1 order by 2, 1 limit 5"),
    db.selectArrays("select count(*), sum(b.id) from t a join t b on a.word = b.word"),
    db.selectValue("select sum(twice(id)) from t where id <= 100"),
  ];
  try {
    db.exec("select * from missing");
  } catch (error) {
    results.push(error.message);
  }
  db.close();
  return JSON.stringify(results);
}

// The first rounds let V8 optimize.
for (let round = 1; round < rounds; ++round) work();
const start = process.hrtime.bigint();
const results = work();
console.log(`${process.hrtime.bigint() - start}\n${results}\n${marks}`);
