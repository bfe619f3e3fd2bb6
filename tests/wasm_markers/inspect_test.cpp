// `wasm inspect`, with each of its claims tried on the real V8.
#include <gmock/gmock.h>

#include "tests/cli/cli_test.h"
#include "tests/support/loaded_trace.h"
#include "tests/wasm_markers/module_builder.h"

namespace jitprobe::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

/// Pairs of offset and id.
std::string in_function(size_t index, const std::vector<std::pair<size_t, uint32_t>>& marks) {
  std::string out = leb(index) + leb(marks.size());
  for (const auto& [offset, id] : marks) {
    out += leb(offset) + sized(std::string(reinterpret_cast<const char*>(&id), sizeof id));
  }
  return out;
}

std::string marks(const std::vector<std::string>& functions, const std::string& tail = "") {
  std::string content = sized("metadata.code.trace_inst") + leb(functions.size());
  for (const std::string& function : functions) content += function;
  return section(0, content + tail);
}

/// +1 i32.const 0, +3 drop, +4 nop, +5 end
const std::string kBody = bytes({0, 0x41, 0, 0x1a, 0x01, 0x0b});

class Inspect : public CliTest {
 protected:
  std::string listing() const {
    const CommandResult result = jitprobe({"wasm", "inspect", "m.wasm"});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  }

  std::string listing(const ModuleParts& parts) const {
    write_bytes(dir / "m.wasm", parts.build());
    return listing();
  }

  /// The ids that V8 gives, when these exports are called.
  std::vector<uint32_t> fired(const std::string& calls = "f0()") const {
    const CommandResult result = jitprobe({"record", "--", "node", "-e",
                                           R"(
      const module = new WebAssembly.Module(require("fs").readFileSync("m.wasm"));
      const { f0, f1 } = new WebAssembly.Instance(module, { m: { f() {} } }).exports;)" +
                                               calls});
    EXPECT_EQ(result.status, 0) << result.err;
    std::vector<uint32_t> ids;
    for (const LoadedEvent& event : load_trace(dir / "trace.jpt").events) {
      ids.push_back(event.site->mark_id);
    }
    return ids;
  }
};

TEST_F(Inspect, ListsAMarkerModule) {
  ASSERT_EQ(jitprobe({"wasm", "markers", "GO=0x110", "0x1002", "-o", "m.wasm"}).status, 0);
  EXPECT_THAT(listing(), StartsWith("function 0 f0\n"
                                    "  +0x1      nop                  0x110 GO\n"
                                    "function 1 f1\n"
                                    "  +0x1      nop                  0x1002 STOP_BENCHMARK\n"
                                    "2 marks\nnote: "));
}

TEST_F(Inspect, ListsBothKindsOfInstrumentedModule) {
  write_bytes(dir / "in.wasm", ModuleParts{.bodies = {kBody}, .imports = 1}.build());
  for (const std::string form : {"calls", "metadata"}) {
    const CommandResult made = jitprobe({"wasm", "instrument", "in.wasm", "-o", "m.wasm", "--as",
                                         form, "--functions", "f0", "--at", "f0+3=7"});
    ASSERT_EQ(made.status, 0) << made.err;
    EXPECT_THAT(listing(),
                AllOf(StartsWith("function 1 f0\n  +0x1 "), HasSubstr("wasm:enter f0"),
                      HasSubstr(" drop                 0x7\n"), HasSubstr("wasm:exit f0"),
                      HasSubstr("\n3 marks\n"), Not(HasSubstr("problem"))));
  }
}

TEST_F(Inspect, NamesSwappedIds) {
  EXPECT_THAT(
      listing({{kBody}, 0, marks({in_function(0, {{1, 0x0110}, {3, 0x04100000}})})}),
      AllOf(HasSubstr("0x110 looks like 0x1001"), HasSubstr("0x4100000 looks like 0x1004")));
  EXPECT_THAT(fired(), ElementsAre(0x0110, 0x04100000));
}

TEST_F(Inspect, AMisplacedMarkTakesTheRestOfItsFunction) {
  for (const auto& [offset, place] : {std::pair(0, "among the locals"), {2, "inside an instr"}}) {
    const std::string both =
        marks({in_function(0, {{offset, 1}, {4, 2}}), in_function(1, {{1, 3}})});
    EXPECT_THAT(listing({{kBody, kBody}, 0, both}),
                AllOf(HasSubstr(place), HasSubstr("0+0x4 is behind a misplaced mark")));
    EXPECT_THAT(fired("f0(); f1()"), ElementsAre(3));
  }
}

TEST_F(Inspect, AMarkPastTheEndFiresInAnotherFunction) {
  EXPECT_THAT(listing({{kBody, kBody}, 0, marks({in_function(0, {{8, 1}})})}),
              HasSubstr("0+0x8 is past its function's end"));
  EXPECT_THAT(fired("f1()"), ElementsAre(1));
}

TEST_F(Inspect, NamesEachReasonForWhichAllMarksAreDropped) {
  const std::string good = in_function(0, {{1, 1}});
  const std::vector<std::pair<ModuleParts, std::string>> cases = {
      {{{kBody}, 0, "", marks({good})}, "behind the code"},
      {{{kBody}, 0, marks({good, good})}, "repeated or out of order"},
      {{{kBody}, 0, marks({in_function(0, {{3, 1}, {1, 2}})})}, "repeated or out of order"},
      {{{kBody}, 0, marks({good}, "x")}, "bytes follow the last mark"},
      {{{kBody}, 0, marks({good, in_function(9, {{1, 2}})})}, "9+0x1 is in no function"},
      {{{kBody}, 0, marks({}) + marks({good})}, "only the first section"},
      {{{kBody}, 1, marks({in_function(1, {{1, 1}})})}, "counts imported functions"},
  };
  for (const auto& [parts, reason] : cases) {
    EXPECT_THAT(listing(parts), AllOf(HasSubstr("problem: "), HasSubstr(reason)));
    EXPECT_THAT(fired(), IsEmpty()) << reason;
  }
}

TEST_F(Inspect, FollowsV8WhereBothNumberingsFit) {
  EXPECT_THAT(listing({{kBody, kBody}, 1, marks({in_function(1, {{1, 1}})})}),
              AllOf(StartsWith("function 2 f1\n"), HasSubstr("fit both ways")));
  EXPECT_THAT(fired("f1()"), ElementsAre(1));
}

TEST_F(Inspect, TellsDeadCodeFromLiveCode) {
  // +1 block, +3 br 0, +5 nop, +6 end, +7 loop, +9 return, +10 end, +11 nop, +12 end
  const std::string body = bytes({0, 2, 0x40, 0x0c, 0, 1, 0x0b, 3, 0x40, 0x0f, 0x0b, 1, 0x0b});
  const std::string all = marks({in_function(0, {{3, 3}, {5, 5}, {6, 6}, {7, 7}, {11, 11}})});
  EXPECT_THAT(listing({{body}, 0, all}), AllOf(HasSubstr("0x3\n"), HasSubstr("0x7  (fires once"),
                                               HasSubstr("0+0x5, like 2 more, is in dead code")));
  EXPECT_THAT(fired(), ElementsAre(3, 7));
}

TEST_F(Inspect, WarnsOfAnEmptyBody) {
  EXPECT_THAT(listing({{bytes({0, 0x0b})}, 0, marks({in_function(0, {{1, 1}})})}),
              HasSubstr("Put a `nop`"));
}

TEST_F(Inspect, KeepsNamesFromTheTerminal) {
  const std::string names = sized("name") + section(1, bytes({1, 0}) + sized("a\x1b[2J"));
  EXPECT_THAT(listing({{kBody}, 0, marks({in_function(0, {{1, 1}})}), section(0, names)}),
              StartsWith("function 0 a\\x1b[2J\n"));
}

TEST_F(Inspect, RefusesWhatIsNoModule) {
  write_bytes(dir / "m.wat", "(module)");
  const CommandResult result = jitprobe({"wasm", "inspect", "m.wat"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("m.wat: this is WebAssembly text"));
  EXPECT_EQ(result.out, "");
}

}  // namespace
}  // namespace jitprobe::test
