#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/support/row_text.h"
#include "tests/support/trace_builder.h"
#include "trace/processor.h"

namespace jitprobe::test {
namespace {

using namespace trace;

std::string ask(TraceProcessor& processor, const std::string& sql) {
  RowText rows;
  const Status status = processor.query(sql, rows);
  return status.ok() ? rows.text : status.error;
}

void load(TraceProcessor& processor, std::span<const std::byte> bytes, size_t piece = 7) {
  for (size_t i = 0; i < bytes.size(); i += piece) {
    ASSERT_EQ(processor.parse(bytes.subspan(i, std::min(piece, bytes.size() - i))).error, "");
  }
  ASSERT_EQ(processor.notify_eof().error, "");
}

enum : uint32_t { snapshot = 1, outer, inner, end, start, stop };

TraceBuilder with_sites() {
  TraceBuilder trace;
  trace.define({rax_site(snapshot, "loop"),
                {.id = outer, .kind = ProbeKind::begin, .name = "outer"},
                {.id = inner, .kind = ProbeKind::begin, .name = "inner"},
                {.id = end, .kind = ProbeKind::end},
                {.id = start, .kind = ProbeKind::mark, .mark_id = 0x1003},
                {.id = stop, .kind = ProbeKind::mark, .mark_id = 0x1004}});
  return trace;
}

TEST(TraceProcessor, HasProbesSlicesAndWhatDidNotBalance) {
  TraceBuilder trace = with_sites();
  trace.events(7, 1000)
      .hit(stop, 1001)
      .hit(outer, 1010)
      .hit(start, 1020)
      .hit(inner, 1030)
      .hit(snapshot, 1040, {UINT64_MAX})
      .hit(end, 1050)
      .hit(stop, 1060);
  const std::string file = trace.bytes();
  TraceProcessor processor;
  load(processor, std::as_bytes(std::span(file)));
  EXPECT_EQ(ask(processor,
                "select s.name, ts, dur, depth, s.parent_id, tid from slice s "
                "join thread_track t on t.id = track_id join thread using (utid) order by ts"),
            "outer|1010|-1|0|NULL|7;ROI|1020|40|0|NULL|7;inner|1030|20|1|0|7;");
  EXPECT_EQ(ask(processor, "select hit_id, name, int_value from probe_value"), "4|rax|-1;");
  EXPECT_EQ(ask(processor, "select mark_id, name, source from mark where ts = 1020"),
            "4099|START_ROI|jit;");
  EXPECT_EQ(ask(processor, "select name from stats where name like 'slices%' and value = 1"),
            "slices_never_ended;slices_never_begun;");
  EXPECT_EQ(ask(processor, "select * from trace_bounds"), "1001|1060;");
}

// The oracle is SQLite itself, on plain copies of the tables.
TEST(TraceProcessor, LookUpsAgreeWithPlainTables) {
  std::mt19937_64 random(5);
  TraceBuilder trace = with_sites();
  BuiltChunk& events = trace.events(7, 1000);
  uint64_t time = 1000;
  uint64_t value_sum = 0;
  for (int i = 0; i < 2500; ++i) {
    const auto site = static_cast<uint32_t>(1 + (random() % 6));
    time += random() % 3 * (i == 2000 ? uint64_t{1} << 33 : 1);
    const uint64_t value = site == snapshot ? random() % 1000 : 0;
    value_sum += value;
    events.hit(site, time, site == snapshot ? std::vector{value} : std::vector<uint64_t>());
  }
  const std::string file = trace.bytes();
  TraceProcessor processor;
  load(processor, std::as_bytes(std::span(file)), 5000);
  EXPECT_EQ(
      ask(processor,
          "select max(ts), sum(int_value) from probe_hit left join probe_value on id = hit_id"),
      std::to_string(time) + "|" + std::to_string(value_sum) + ";");

  const std::vector<std::pair<std::string, std::vector<std::string>>> tables = {
      {"slice", {"id", "ts", "name", "parent_id", "depth"}},
      {"mark", {"id", "ts", "name", "site_id"}},
      {"probe_value", {"hit_id", "name"}}};
  const std::vector<std::string> operands = {"0",       "-1",
                                             "5",       "700",
                                             "1500",    "1500.5",
                                             "'5'",     "NULL",
                                             "1e30",    "9223372036854775807",
                                             "'inner'", "'INNER' collate nocase",
                                             "'rax'",   "'START_ROI'"};
  const std::vector<std::string> comparisons = {" = ", " = ", " < ", " <= ", " > ", " >= "};
  const auto any = [&](const std::vector<std::string>& list) {
    return list[random() % list.size()];
  };
  for (const auto& [table, columns] : tables) {
    ASSERT_EQ(
        ask(processor, "drop table if exists copy; create table copy as select * from " + table),
        "");
    const auto compare = [&](const std::string& select, const std::string& rest) {
      const std::string expected = ask(processor, fmt::format("{} from copy a {}", select, rest));
      EXPECT_EQ(expected.find("line 1"), std::string::npos) << expected;
      EXPECT_EQ(ask(processor, fmt::format("{} from {} a {}", select, table, rest)), expected)
          << select << rest;
    };
    for (int i = 0; i < 100; ++i) {
      std::string rest = "where " + any(columns) + any(comparisons) + any(operands);
      if (i % 2 == 0) rest += " and " + any(columns) + any(comparisons) + any(operands);
      compare("select *", rest + " order by " + columns[0] + (i % 3 == 0 ? " desc" : ""));
    }
    for (const std::string& column : columns) {
      compare("select count(*), " + column, "group by 2 order by 2");
      compare("select " + column, "order by 1 desc");
      const auto join = [&](std::string sql) {
        sql.insert(0, "select count(*) from copy b cross join ");
        return ask(processor, sql.append(" a using (").append(column).append(")"));
      };
      EXPECT_EQ(join(table), join("copy")) << column;
    }
  }
}

TEST(TraceProcessor, HasTrackEventsCountersAndScheduling) {
  Processor processor;
  processor.load([](Sink& sink) {
    const Process process = {.pid = 5};
    const Thread thread = {.process = &process, .tid = 5};
    const Track own = {.thread = &thread};
    const Track heap = {.index = 1, .is_counter = true, .process = &process, .name = "heap"};
    const Argument first = {"args.a[12].b", "x"};
    const Argument second = {"args.n", UINT64_MAX};
    const Flow flow = {9};
    sink.on_process(process);
    sink.on_thread(thread);
    sink.on_track(own);
    sink.on_track(heap);
    sink.on_switch({.time = 1, .in = &thread, .out_state = "R"});
    sink.on_track_event({2, Phase::begin, &own, "a", "c", {&first, 1}, {&flow, 1}});
    sink.on_track_event({3, Phase::instant, &own, "b", "", {}, {&flow, 1}});
    sink.on_track_event({4, Phase::end, &own, "", "", {&second, 1}});
    sink.on_counter(5, heap, 2.5);
    sink.on_switch({.time = 6, .out = &thread, .out_state = "S"});
    sink.on_end({});
    return Health();
  });
  RowText rows;
  processor.query(R"(
    select name, dur, depth, extract_arg(arg_set_id, 'args.a[12].b') from slice;
    select flat_key, display_value from args;
    select slice_out, slice_in from flow;
    select name, upid, value = 2.5 from counter join process_counter_track t on t.id = track_id;
    select ts, dur, end_state from sched where utid = 1;
    select state, dur from thread_state)",
                  rows);
  EXPECT_EQ(rows.text,
            "a|2|0|x;b|0|1|NULL;args.a.b|x;args.n|18446744073709551615;0|1;heap|1|1;1|5|S;Running|"
            "5;S|-1;");
}

TEST(TraceProcessor, GivesErrorsAsResults) {
  TraceProcessor processor;
  RowText rows;
  EXPECT_NE(
      processor.compute_metric(std::vector<std::string>{"x"}, rows).error.find("trace_health"),
      std::string::npos);
  processor.set_progress_handler([] { return false; });
  EXPECT_EQ(
      ask(processor, "with n(i) as (select 1 union all select i from n) select count(*) from n"),
      "the query was cancelled");
  EXPECT_EQ(ask(processor, "select 1"), "1;");
  EXPECT_TRUE(
      processor.parse(std::as_bytes(std::span("no trace at all"))).ok());  // too few to tell
  EXPECT_NE(processor.notify_eof().error.find("not a trace in a known format"), std::string::npos);
  EXPECT_FALSE(processor.query("select 1", rows).ok());
}

TEST(TraceProcessor, LoadsItsOwnMetatrace) {
  TraceProcessor processor;
  ASSERT_TRUE(processor.enable_metatrace().ok());
  for (int i = 0; i < 2000; ++i) ask(processor, "select 42");
  std::vector<std::byte> metatrace;
  ASSERT_TRUE(processor.disable_and_read_metatrace(metatrace).ok());
  TraceProcessor reader;
  load(reader, metatrace, 4096);
  EXPECT_TRUE(reader.warnings().empty());
  EXPECT_EQ(ask(reader,
                "select s.name, string_value, count(*) from slice s join probe_value using "
                "(hit_id) where dur >= 0"),
            "query|select 42|2000;");
}

}  // namespace
}  // namespace jitprobe::test
