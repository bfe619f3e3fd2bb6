// SQL over a trace.
//
//   TraceProcessor processor;
//   while (more) check(processor.parse(next_bytes()));
//   check(processor.notify_eof());
//   check(processor.query("select name, count(*) from slice group by name", my_rows));
#pragma once

#include <jitprobe/export.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace jitprobe {

/// NULL, an integer, a real, text or a blob. Text is as the trace has it, and may not be UTF-8.
using SqlValue =
    std::variant<std::monostate, int64_t, double, std::string_view, std::span<const std::byte>>;

/// Takes results while they are computed. What it is given is gone after the call.
class JITPROBE_API RowSink {
 public:
  virtual ~RowSink() = default;

  /// Starts the result of a statement. Only those of metrics have a name.
  virtual void on_table(std::string_view /*name*/, std::span<const std::string> /*columns*/) {}
  virtual void on_row(std::span<const SqlValue> row) = 0;
  /// Not called if the statement fails.
  virtual void on_table_end() {}
};

struct [[nodiscard]] Status {
  std::string error;  ///< empty on success; safe for a terminal

  bool ok() const { return error.empty(); }
};

/// For one trace, and one thread at a time. Every failure is a Status, also a lack of memory and a
/// std::exception from a RowSink, which is the way to leave a query early.
class JITPROBE_API TraceProcessor {
 public:
  TraceProcessor() noexcept;
  ~TraceProcessor();
  TraceProcessor(const TraceProcessor&) = delete;
  TraceProcessor& operator=(const TraceProcessor&) = delete;

  /// Takes the trace's next bytes, cut anywhere. After a failure the processor has no further use.
  Status parse(std::span<const std::byte> bytes);
  Status notify_eof();
  /// What the trace lacks, in lines to show the user. Known after notify_eof.
  std::span<const std::string> warnings() const;

  /// Runs each statement of `sql`. It fails between the first parse and notify_eof.
  Status query(std::string_view sql, RowSink& rows);
  /// Without names, it computes all metrics.
  Status compute_metric(std::span<const std::string> names, RowSink& rows);

  /// It is called every few milliseconds of a query, and cancels that by returning false.
  void set_progress_handler(std::function<bool()> handler);
  /// Makes the running query fail. Other threads and signal handlers may call it.
  void cancel();

  /// Starts to note the processor's own work, which is then read as a trace that it can load.
  Status enable_metatrace();
  Status disable_and_read_metatrace(std::vector<std::byte>& trace);

 private:
  struct State;
  std::unique_ptr<State> state_;  ///< null if there was no memory for it
};

}  // namespace jitprobe
