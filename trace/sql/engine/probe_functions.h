// The SQL functions `disassembly` and `hit_text`.
#pragma once

#include <sqlite3.h>

#include "trace/sql/stores/probe_store.h"

namespace jitprobe::trace::sql {

/// Each returns SQLite's result code. `probes` must outlive the database.
int add_disassembly(sqlite3* database, const ProbeStore& probes);
int add_hit_text(sqlite3* database, const ProbeStore& probes);

}  // namespace jitprobe::trace::sql
