// The work behind TraceProcessor. Errors are still exceptions here.
#pragma once

#include <jitprobe/trace_processor.h>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/importer.h"
#include "trace/metatrace.h"

namespace jitprobe::trace {

namespace sql {
class Database;
class Storage;
}  // namespace sql

class Processor {
 public:
  Processor();
  ~Processor();

  void parse(std::span<const std::byte> bytes);
  void notify_eof();
  /// In place of those two, for whoever can read the trace better than as a stream.
  void load(const std::function<Health(Sink&)>& read);
  const Health& health() const { return health_; }

  void query(std::string_view sql, RowSink& rows);
  void compute_metric(std::span<const std::string> names, RowSink& rows);
  void set_progress_handler(std::function<bool()> handler);
  void cancel();

  void enable_metatrace();
  std::vector<std::byte> disable_and_read_metatrace();

 private:
  enum class Stage : uint8_t { empty, parsing, loaded, failed };
  class Activity;

  void begin_loading();
  void require_whole_trace() const;
  void require_idle() const;

  std::unique_ptr<sql::Storage> storage_;
  std::unique_ptr<sql::Database> database_;
  std::unique_ptr<Importer> importer_;
  Health health_;
  Stage stage_ = Stage::empty;
  int activities_ = 0;
  std::optional<Metatrace> metatrace_;
};

}  // namespace jitprobe::trace
