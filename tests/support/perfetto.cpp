#include "tests/support/perfetto.h"

#include <jitprobe/exception.h>

#include "tests/support/command.h"

namespace jitprobe::test {

bool has_perfetto() { return std::filesystem::exists(PERFETTO_UI_DIR); }

std::string perfetto_query(const std::filesystem::path& trace, const std::string& sql) {
  const CommandResult result = run_command(
      {"env", std::string("PERFETTO_UI_DIR=") + PERFETTO_UI_DIR, PERFETTO_QUERY, trace, sql});
  if (result.status != 0) throw Exception(result.err);
  return result.out.substr(result.out.find('\n') + 1);
}

}  // namespace jitprobe::test
