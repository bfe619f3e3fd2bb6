// Lua's interpreter with every function instrumented, against clang's own count of its calls.
#include <gmock/gmock.h>

#include <map>
#include <sstream>

#include "tests/cli/cli_test.h"
#include "tests/support/loaded_trace.h"

namespace jitprobe::test {
namespace {

using Calls = std::map<std::string, uint64_t>;

class Lua : public CliTest {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(LUA_SOURCE)) GTEST_SKIP() << "./dev test fetches Lua's source";
    std::filesystem::copy(HERE "/workload.lua", dir.path());
  }

  void compile(const std::string& flags, const std::string& output) const {
    const CommandResult result =
        shell("'" HERE "/compile_lua.sh' '" LUA_SOURCE "' " + flags + " -o \"$PWD\"/" + output);
    ASSERT_EQ(result.status, 0) << result.out << result.err;
  }

  Calls profiled_calls() const {
    std::istringstream lines(shell("llvm-profdata-19 show --all-functions default.profraw").out);
    Calls calls;
    std::string name;
    for (std::string line; std::getline(lines, line);) {
      const std::string label = "    Function count: ";
      if (line.ends_with(':')) {
        // A static function has its file's name before its own.
        line.pop_back();
        name = line.substr(line.find_last_of(" :;") + 1);
      } else if (line.starts_with(label) && line != label + "0") {
        calls[name] = std::stoull(line.substr(label.size()));
      }
    }
    return calls;
  }
};

TEST_F(Lua, GivesTheSameOutputAndTheCallsThatClangCounts) {
  // Lua keeps its own name in a string, so both get the same.
  compile("-O0 -fprofile-instr-generate -lm", "lua");
  const CommandResult linked = shell("PATH=. lua workload.lua 2");
  ASSERT_EQ(linked.status, 0) << linked.err;
  compile("-O0 -g -c -emit-llvm", "lua");
  const CommandResult jitted =
      jitprobe({"orc", "lua", "--functions", "*", "--blocks", "--", "workload.lua", "2"});
  ASSERT_EQ(jitted.status, 0) << jitted.err;
  EXPECT_EQ(jitted.out, linked.out);

  const LoadedTrace trace = load_trace(dir / "trace.jpt");
  EXPECT_THAT(trace.warnings, testing::IsEmpty());
  Calls calls;
  for (const LoadedEvent& event : trace.events) {
    if (event.site->kind == ProbeKind::begin) ++calls[event.site->name];
  }
  EXPECT_GT(calls.size(), 400);
  EXPECT_THAT(calls, testing::ContainerEq(profiled_calls()));
  Calls entries;
  for (const auto& [block, runs] : trace.counts) {
    if (block.ends_with(":0") && runs > 0) entries[block.substr(0, block.size() - 2)] = runs;
  }
  EXPECT_THAT(entries, testing::ContainerEq(calls));
  EXPECT_THAT(jitprobe({"report", "trace.jpt"}).out,
              testing::Not(testing::ContainsRegex("had no (end|begin)")));
}

}  // namespace
}  // namespace jitprobe::test
