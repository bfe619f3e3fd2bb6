// `record --only`, on the example JIT.
#include <gmock/gmock.h>

#include <set>

#include "tests/support/command.h"
#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

using testing::ElementsAre;

TEST(RecordOnly, KeepsTheSitesThatMatchAnyPattern) {
  const TempDir folder;
  const CommandResult result =
      run_command({JITPROBE_COMMAND, "record", "--only", "sea*", "--only", "text", "--", REGEX_JIT},
                  folder.path());
  ASSERT_EQ(result.status, 0) << result.err;
  std::set<std::string> names;
  for (const auto& event : load_trace(folder / "trace.jpt").events) names.insert(event.site->name);
  EXPECT_THAT(names, ElementsAre("search", "text"));
  EXPECT_EQ(run_command({JITPROBE_COMMAND, "record", "--only", "", "--", "true"}).status, 2);
}

}  // namespace
}  // namespace jitprobe::test
