// The table of `./dev bench`. A file adds its rows by defining a Rows object:
//
//   const Rows kRows = {
//       {.name = "query/count", .baseline = "peer/perfetto", .at_most = 0.5, .measure = count},
//       {.name = "query/memory", .at_most = 200, .unit = "MiB", .measure = peak_memory},
//   };
#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace jitprobe::bench {

struct Row {
  std::string name;
  /// The row that this one is divided by. Selecting this row also runs that one.
  std::string baseline;
  /// The target: a ratio to the baseline or, without one, a value in `unit`.
  std::optional<double> at_most;
  std::string unit = "ns";
  int samples = 21;
  /// Takes one sample. Throws Skip if it can't run here; any other exception fails the row.
  std::function<double()> measure;
  /// For a target that is tighter than the machine is steady: the ratio is to a sample of the
  /// baseline that is taken right after each of this row.
  bool paired = false;
};

struct Rows {
  Rows(const std::vector<Row>& rows);
  Rows(std::initializer_list<Row> rows) : Rows(std::vector(rows)) {}
};

/// Its message is the reason that the table shows.
class Skip : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A loop of bare `rdtsc`, the floor for anything with a timestamp.
inline constexpr const char* kRdtsc = "unit/rdtsc";

/// Wall-clock time.
double nanoseconds_of(const std::invocable auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace jitprobe::bench
