// The real Perfetto, as a judge of the traces that we write. `./dev test` installs it.
#pragma once

#include <filesystem>
#include <string>

namespace jitprobe::test {

/// Skip the test if this is false.
bool has_perfetto();

/// The rows as CSV, without the header: text is quoted, and NULL is empty. Throws if Perfetto
/// refuses the trace or the SQL. Each call takes seconds, so ask much in one query.
std::string perfetto_query(const std::filesystem::path& trace, const std::string& sql);

}  // namespace jitprobe::test
