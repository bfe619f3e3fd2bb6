#include "cli/sql/query_session.h"

#include <new>

#include "cli/support/messages.h"

namespace jitprobe::cli {

QuerySession::QuerySession(const std::string& path, const std::string& format) try {
  set_format(format);
  processor_.load([&](trace::Sink& sink) { return read_with_progress(path, sink); });
  show_warnings(processor_.health());
  processor_.set_progress_handler([this] {
    if (progress_) progress_->tick();
    return true;
  });
} catch (const std::bad_alloc&) {
  throw Exception("the trace does not fit in memory; `print` and `report` read one of any size");
}

void QuerySession::query(std::string_view sql) {
  write_results([&] { processor_.query(sql, *this); });
}

void QuerySession::compute_metric(std::span<const std::string> names) {
  write_results([&] { processor_.compute_metric(names, *this); });
}

void QuerySession::on_table(std::string_view name, std::span<const std::string> columns) {
  progress_.reset();
  writer_->on_table(name, columns);
}

// The rows before an error are shown too.
void QuerySession::write_results(const std::function<void()>& compute) {
  const auto finish = [this] {
    progress_.reset();
    writer_->finish();
  };
  progress_.emplace("querying");
  try {
    compute();
  } catch (const std::bad_alloc&) {
    finish();
    throw Exception("the query ran out of memory; narrow it with WHERE or LIMIT");
  } catch (const Exception&) {
    finish();
    throw;
  }
  finish();
}

}  // namespace jitprobe::cli
