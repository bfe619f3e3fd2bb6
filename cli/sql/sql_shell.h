#pragma once

#include "cli/sql/query_session.h"

namespace jitprobe::cli {

/// Runs the SQL and the dot commands on standard input. On a terminal it prompts, and outlives
/// errors and Ctrl-C. Otherwise the first error is thrown.
void run_sql_shell(QuerySession& session);

}  // namespace jitprobe::cli
