// Results of SQL on standard output, as a table, CSV or JSON.
#pragma once

#include <jitprobe/trace_processor.h>

#include <memory>
#include <string>

#include "cli/command.h"
#include "cli/support/output.h"

namespace jitprobe::cli {

class ResultWriter : public RowSink {
 public:
  /// Ends the results of one query or one set of metrics, and flushes them.
  virtual void finish() = 0;
};

/// The option --format. `format` holds its default.
Option format_option(std::string& format);

/// Throws a UsageError for an unknown format. In JSON, tables with names form one object.
std::unique_ptr<ResultWriter> make_result_writer(const std::string& format, Output& output);

}  // namespace jitprobe::cli
