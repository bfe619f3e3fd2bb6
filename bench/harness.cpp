// Has Google Benchmark sample the selected rows in random order, then prints the table.
#include "bench/harness.h"

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <iostream>
#include <regex>
#include <vector>

namespace jitprobe::bench {
namespace {

class Samples {
 public:
  void add(double value) { sorted_.insert(std::ranges::upper_bound(sorted_, value), value); }
  bool empty() const { return sorted_.empty(); }
  double quantile(double share) const {
    return sorted_[static_cast<size_t>(share * static_cast<double>(sorted_.size()))];
  }
  double median() const { return (sorted_[(sorted_.size() - 1) / 2] + quantile(0.5)) / 2; }

 private:
  std::vector<double> sorted_;
};

struct Entry {
  Row row;
  bool selected = false;
  Samples samples;
  Samples paired_ratios;
  std::string problem;
  bool failed = false;

  bool measured() const { return problem.empty() && !samples.empty(); }
  double median() const { return samples.median(); }
};

std::vector<Entry>& entries() {
  static std::vector<Entry> all;
  return all;
}

Entry& baseline_of(const Row& row) {
  for (Entry& entry : entries()) {
    if (entry.row.name == row.baseline) return entry;
  }
  throw Exception(fmt::format("the baseline of {}, {}, is not a row", row.name, row.baseline));
}

void select_with_baselines(Entry& entry) {
  entry.selected = true;
  if (!entry.row.baseline.empty()) select_with_baselines(baseline_of(entry.row));
}

/// As in Google Benchmark, a leading '-' inverts the filter.
void select_rows(const std::string& filter) {
  const bool inverted = filter.starts_with('-');
  const std::regex pattern(filter == "all" ? "" : filter.substr(inverted ? 1 : 0));
  for (Entry& entry : entries()) {
    if (std::regex_search(entry.row.name, pattern) != inverted) select_with_baselines(entry);
  }
  if (std::ranges::none_of(entries(), &Entry::selected)) {
    throw Exception(fmt::format("no row matches '{}'; see --benchmark_list_tests", filter));
  }
}

void take_sample(benchmark::State& state, Entry* entry) {
  while (entry->problem.empty() && state.KeepRunning()) {
    try {
      const double value = entry->row.measure();
      entry->samples.add(value);
      if (entry->row.paired)
        entry->paired_ratios.add(value / baseline_of(entry->row).row.measure());
      state.counters[entry->row.unit] = value;
    } catch (const Skip& skip) {
      entry->problem = fmt::format("skipped: {}", skip.what());
    } catch (const std::exception& error) {
      entry->problem = fmt::format("FAILED: {}", error.what());
      entry->failed = true;
    }
  }
  if (!entry->problem.empty()) state.SkipWithError(entry->problem.c_str());
}

/// The table takes the place of the usual report, which --benchmark_out still writes.
class MachineReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    PrintBasicContext(&std::cerr, context);
    return true;
  }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

/// Returns false if the row failed or missed its target.
bool print_row(const Entry& entry) {
  const Row& row = entry.row;
  if (!entry.measured()) {
    fmt::print("{:<36} {}\n", row.name, entry.problem);
    return !entry.failed;
  }
  std::optional<double> judged = entry.median();
  std::string ratio;
  if (!row.baseline.empty()) {
    const Entry& baseline = baseline_of(row);
    judged = baseline.measured() ? std::optional(*judged / baseline.median()) : std::nullopt;
    if (row.paired) judged = entry.paired_ratios.median();
    if (judged) ratio = fmt::format("{:.2f}", *judged);
  }
  const bool missed = row.at_most && judged && *judged > *row.at_most;
  std::string target;
  if (row.at_most) {
    const char* verdict = missed ? "MISSED" : "met";
    target = fmt::format("{:>7.5g}  {}", *row.at_most, judged ? verdict : "skipped: no baseline");
  }
  const double spread =
      100 * (entry.samples.quantile(0.75) - entry.samples.quantile(0.25)) / entry.median();
  fmt::print("{:<36} {:>10.2f} {:<5} {:>5.0f}% {:>7} {:<28} {}\n", row.name, entry.median(),
             row.unit, spread, ratio, row.baseline, target);
  return !missed;
}

bool print_table() {
  fmt::print("\n{:<36} {:>10} {:<5} {:>6} {:>7} {:<28} {}\n", "row", "median", "", "spread",
             "ratio", "to", "at most");
  bool good = true;
  for (const Entry& entry : entries()) {
    if (entry.selected) good = print_row(entry) && good;
  }
  return good;
}

int run(std::vector<char*> arguments) {
  std::string interleave = "--benchmark_enable_random_interleaving=true";
  arguments.insert(arguments.begin() + 1, interleave.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;

  select_rows(benchmark::GetBenchmarkFilter());
  for (Entry& entry : entries()) {
    if (!entry.selected) continue;
    benchmark::RegisterBenchmark(entry.row.name.c_str(), take_sample, &entry)
        ->Iterations(1)
        ->Repetitions(entry.row.samples);
  }
  MachineReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter, "all");

  const bool only_listed = std::ranges::all_of(
      entries(), [](const Entry& entry) { return entry.samples.empty() && entry.problem.empty(); });
  return only_listed || print_table() ? 0 : 1;
}

}  // namespace

Rows::Rows(const std::vector<Row>& rows) {
  for (const Row& row : rows) entries().push_back({.row = row});
}

}  // namespace jitprobe::bench

int main(int argc, char** argv) {
  try {
    return jitprobe::bench::run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "bench: " << error.what() << '\n';
    return 2;
  }
}
