// A loaded trace whose results go to standard output.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cli/sql/result_writer.h"
#include "cli/support/output.h"
#include "cli/support/progress.h"
#include "trace/processor.h"

namespace jitprobe::cli {

class QuerySession : private RowSink {
 public:
  /// Reads the trace, and shows its warnings.
  QuerySession(const std::string& path, const std::string& format);

  void set_format(const std::string& format) { writer_ = make_result_writer(format, output_); }
  void query(std::string_view sql);
  void compute_metric(std::span<const std::string> names);
  /// Of all tables written so far.
  uint64_t rows() const { return rows_; }
  /// A signal handler may call it.
  void cancel() { processor_.cancel(); }

 private:
  void write_results(const std::function<void()>& compute);

  void on_table(std::string_view name, std::span<const std::string> columns) override;
  void on_row(std::span<const SqlValue> row) override {
    ++rows_;
    writer_->on_row(row);
  }
  void on_table_end() override { writer_->on_table_end(); }

  Output output_;
  std::unique_ptr<ResultWriter> writer_;
  std::optional<Progress> progress_;  ///< until results come, which it must not write over
  trace::Processor processor_;
  uint64_t rows_ = 0;
};

}  // namespace jitprobe::cli
