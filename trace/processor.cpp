#include "trace/processor.h"

#include <algorithm>
#include <utility>

#include "trace/metrics/metrics.h"
#include "trace/metrics/summaries.h"
#include "trace/sql/engine/database.h"

namespace jitprobe::trace {

/// While it lives, the processor is busy, and the metatrace has an open slice.
class Processor::Activity {
 public:
  Activity(Processor& processor, std::string_view name, std::string_view detail = {})
      : processor_(processor) {
    if (processor_.metatrace_) processor_.metatrace_->begin(name, detail);
    ++processor_.activities_;
  }
  ~Activity() {
    --processor_.activities_;
    if (processor_.metatrace_) processor_.metatrace_->end();
  }
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;

 private:
  Processor& processor_;
};

Processor::Processor()
    : storage_(std::make_unique<sql::Storage>()),
      database_(std::make_unique<sql::Database>(*storage_)),
      importer_(make_importer(*storage_)) {
  database_->add(sql::summary_tables(*storage_), sql::kMetricViews);
}

Processor::~Processor() = default;

void Processor::require_idle() const {
  if (activities_ > 0)
    throw Exception("the processor is in a query; call it once that has returned");
}

void Processor::require_whole_trace() const {
  require_idle();
  if (stage_ == Stage::parsing)
    throw Exception("the trace is not yet whole; call notify_eof first");
  if (stage_ == Stage::failed) throw Exception("the trace could not be read; use a new processor");
}

// An exception leaves the columns in any state, so the stage says `failed` until the step is done.
void Processor::begin_loading() {
  require_idle();
  if (stage_ == Stage::loaded)
    throw Exception("the trace has ended; use a new processor for another");
  if (stage_ == Stage::failed) require_whole_trace();
  stage_ = Stage::failed;
}

void Processor::parse(std::span<const std::byte> bytes) {
  begin_loading();
  const Activity activity(*this, "parse");
  importer_->parse(bytes);
  stage_ = Stage::parsing;
}

void Processor::notify_eof() {
  begin_loading();
  const Activity activity(*this, "notify_eof");
  health_ = std::exchange(importer_, nullptr)->finish();
  stage_ = Stage::loaded;
}

void Processor::load(const std::function<Health(Sink&)>& read) {
  require_whole_trace();
  begin_loading();
  const Activity activity(*this, "load");
  health_ = read(*storage_);
  stage_ = Stage::loaded;
}

void Processor::query(std::string_view sql, RowSink& rows) {
  require_whole_trace();
  const Activity activity(*this, "query", sql);
  database_->run(sql, rows);
}

void Processor::compute_metric(std::span<const std::string> names, RowSink& rows) {
  require_whole_trace();
  std::vector<const Metric*> metrics;
  for (const std::string& name : names) {
    const Metric* metric = &metric_named(name);
    if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  }
  if (names.empty()) {
    for (const Metric& metric : all_metrics()) metrics.push_back(&metric);
  }
  for (const Metric* metric : metrics) {
    const Activity whole(*this, "compute_metric", metric->name);
    for (const MetricTable& table : metric->tables) {
      const Activity part(*this, "query", table.sql);
      database_->run(table.sql, rows, table.name);
    }
  }
}

void Processor::set_progress_handler(std::function<bool()> handler) {
  database_->set_progress_handler(std::move(handler));
}

void Processor::cancel() { database_->cancel(); }

void Processor::enable_metatrace() {
  require_idle();
  if (!metatrace_) metatrace_.emplace();
}

std::vector<std::byte> Processor::disable_and_read_metatrace() {
  require_idle();
  if (!metatrace_) throw Exception("there is no metatrace; call enable_metatrace first");
  std::vector<std::byte> file = metatrace_->file();
  metatrace_.reset();
  return file;
}

}  // namespace jitprobe::trace
