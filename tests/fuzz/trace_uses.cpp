#include "tests/fuzz/trace_uses.h"

#include <simdjson.h>

#include <array>

#include "tests/fuzz/transcript.h"
#include "trace/analysis/folded_stacks.h"
#include "trace/export/exporter.h"
#include "trace/processor.h"
#include "trace/report/report.h"

namespace jitprobe::fuzz {
namespace {

using trace::Health;

void report(const Read& read) {
  class Reporter : public trace::Profile {
    void on_end(const Health& health) override {
      Profile::on_end(health);
      require_safe_for_terminal(trace::report::summary(data(), health, {}));
      const auto all = [](const trace::Code&) { return true; };
      require_safe_for_terminal(trace::report::listings(data(), all, {}));
      trace::fold_stacks(data(), require_safe_for_terminal);
    }
  } reporter;
  reporter.keep_stacks_of_samples();
  read(reporter);
}

void query(const Read& read) {
  class Rows : public RowSink {
    void on_row(std::span<const SqlValue> /*row*/) override {}
  } rows;
  trace::Processor processor;
  processor.load(read);
  std::string sql = "select hit_text(id) from probe_hit; select * from code c, disassembly(c.id);";
  for (const char* table : {"probe_site",
                            "probe_hit",
                            "probe_value",
                            "mark",
                            "slice",
                            "thread",
                            "process",
                            "track",
                            "counter",
                            "sched",
                            "thread_state",
                            "flow",
                            "args",
                            "stats",
                            "trace_bounds",
                            "perf_sample",
                            "stack_profile_callsite",
                            "stack_profile_frame",
                            "stack_profile_mapping",
                            "sample_register",
                            "sample_stack"}) {
    sql += fmt::format("select * from {};", table);
  }
  processor.query(sql, rows);
  processor.compute_metric({}, rows);
}

std::string exported(const Read& read, trace::ExportFormat format, trace::ExportWindow window) {
  std::string out;
  read(*trace::make_exporter(format, [&](std::string_view bytes) { out += bytes; }, window));
  return out;
}

void export_json(const Read& read) {
  for (const auto format : {trace::ExportFormat::json, trace::ExportFormat::firefox}) {
    const std::string json = exported(read, format, {});
    simdjson::dom::parser parser;
    require(parser.parse(json).error() == simdjson::SUCCESS, "JSON is valid", json);
  }
}

void export_perfetto(const Read& read) {
  exported(read, trace::ExportFormat::perfetto, {});
  if (trace::Sink nothing; read(nothing).samples > 0)
    exported(read, trace::ExportFormat::pprof, {});
  exported(read, trace::ExportFormat::perfetto, {.from = 100, .to = 2000});
}

void export_systrace(const Read& read) {
  const auto check_header = [](std::string_view header) {
    require(header.size() == trace::kSystraceHeaderSize, "the header has its size", header);
  };
  read(*trace::make_systrace_exporter([](std::string_view) {}, check_header));
}

constexpr std::array kUses = {report, query, export_json, export_perfetto, export_systrace};

}  // namespace

std::span<const Use> trace_uses() { return kUses; }

}  // namespace jitprobe::fuzz
