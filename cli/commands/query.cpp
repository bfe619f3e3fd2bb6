// jitprobe query
#include <memory>
#include <optional>

#include "cli/command.h"
#include "cli/sql/query_session.h"
#include "cli/sql/sql_shell.h"

namespace jitprobe::cli {
namespace {

struct QueryOptions {
  std::string path;
  std::optional<std::string> sql;
  std::string format = "table";
};

int query(const QueryOptions& options) {
  if (options.path == "-" && !options.sql) {
    throw UsageError(
        "standard input can't be both the trace and the SQL; give the SQL as an argument");
  }
  QuerySession session(options.path, options.format);
  if (options.sql) {
    session.query(*options.sql);
  } else {
    run_sql_shell(session);
  }
  return 0;
}

}  // namespace

Command query_command() {
  const auto options = std::make_shared<QueryOptions>();
  return {
      .name = "query",
      .summary = "Run SQL on a trace",
      .usage = "TRACE [SQL] [--format table|csv|json]",
      .example =
          "jitprobe query trace.jpt 'select name, hits from probe_site order by hits desc'\n"
          "jitprobe query trace.jpt --format csv < my_query.sql",
      .options = {{"TRACE", "", "A trace file, or - for standard input", &options->path, true},
                  {"SQL", "", "Without it, a shell reads SQL from standard input", &options->sql},
                  format_option(options->format)},
      .run = [options] { return query(*options); }};
}

}  // namespace jitprobe::cli
