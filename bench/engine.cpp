// Probes at the size of a real engine, against what its author would write by hand.
#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <sstream>
#include <vector>

#include "bench/harness.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr const char* kProgram = BENCH_BUILD_DIR "/engine_program";

struct Size {
  const char* name;
  int blocks;
  int samples;
  bool has_targets;
};

struct Figures {
  double running = 0;
  double compiling = 0;
  double bytes = 0;
};

struct Comparison {
  std::string form;
  std::string peer;
  double at_most;
};

Figures run_engine(const std::string& form, const std::string& api, int blocks) {
  const ScratchFolder scratch;
  const std::string trace = scratch.path() / "trace.jpt";
  uint64_t hits = 0;
  Figures figures;
  std::istringstream(output_of({kProgram, form, api, std::to_string(blocks), trace})) >> hits >>
      figures.running >> figures.compiling >> figures.bytes;
  const bool counts = form == "count" || form == "clobbering";
  expect_events(trace, form == "registers" || form == "words" ? hits : 0);
  if (total_of_counts(trace) != (counts ? hits : 0)) throw Exception("wrong count");
  return figures;
}

void add_rows(std::vector<Row>& rows, const Size& size) {
  const std::string prefix = fmt::format("engine/{}/", size.name);
  const auto add = [&](Row row, const std::string& form, const std::string& api,
                       double Figures::* figure) {
    row.name.insert(0, prefix);
    row.samples = size.samples;
    row.measure = [=, blocks = size.blocks] { return run_engine(form, api, blocks).*figure; };
    if (!size.has_targets) row.at_most.reset();
    rows.push_back(std::move(row));
  };
  for (const char* peer : {"none", "inc", "inline_ring"}) {
    add({.name = peer}, peer, "asmjit", &Figures::running);
  }
  for (const std::string api : {"asmjit", "c"}) {
    for (const auto& [form, peer, at_most] : {Comparison{"count", "inc", 1.5},
                                              {"clobbering", "inc", 1.1},
                                              {"registers", "inline_ring", 0.7},
                                              {"words", api + "/registers", 1.5}}) {
      add({.name = fmt::format("{}/{}", api, form),
           .baseline = prefix + peer,
           .at_most = at_most,
           .paired = true},
          form, api, &Figures::running);
    }
    for (const char* form : {"count", "registers"}) {
      add({.name = fmt::format("{}/{}/emit", api, form), .at_most = 1000}, form, api,
          &Figures::compiling);
      add({.name = fmt::format("{}/{}/memory", api, form), .at_most = 200, .unit = "bytes"}, form,
          api, &Figures::bytes);
      rows.back().samples = 1;
    }
  }
}

const Rows kRows = [] {
  std::vector<Row> rows;
  add_rows(rows, {"500", 500, 7, false});
  add_rows(rows, {"100k", 100'000, 11, true});
  add_rows(rows, {"1M", 1'000'000, 3, false});
  return rows;
}();

}  // namespace
}  // namespace jitprobe::bench
