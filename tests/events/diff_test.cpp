// jitprobe diff
#include <gmock/gmock.h>
#include <jitprobe/events.h>
#include <jitprobe/probe.h>
#include <jitprobe/session.h>
#include <sys/mman.h>

#include <latch>
#include <random>
#include <thread>

#include "tests/cli/cli_test.h"
#include "trace/diff/addresses.h"
#include "trace/model/health.h"

namespace jitprobe::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

enum class Fault : uint8_t { none, value, pointer, missing, branch };

struct Plan {
  uint64_t steps = 20'000;
  uint64_t heap = 0x7f00'0000'0000;
  Fault fault = Fault::none;
  uint64_t at = 0;
};

void run(Plan plan) {
  for (uint64_t pc = 0; pc < plan.steps; ++pc) {
    const auto has = [&](Fault fault) { return plan.fault == fault && plan.at == pc ? 1 : 0; };
    const uint64_t acc = (pc * 0x9e37'79b9) + has(Fault::value);
    const uint64_t cell = plan.heap + (8 * (pc + has(Fault::pointer)));
    if (has(Fault::missing) != 0) continue;
    if ((pc % 3 == 0) != (has(Fault::branch) != 0)) {
      JITPROBE_EVENT("taken", pc, acc, cell);
    } else {
      JITPROBE_EVENT("passed", pc, acc, cell);
    }
  }
}

class Diff : public CliTest {
 protected:
  void record(const std::string& name, Plan plan, uint64_t ring_bytes = 0) const {
    const Session session(dir / name, {.ring_bytes = ring_bytes});
    run(plan);
  }

  /// Each with its status first.
  std::string diff(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"diff", "a", "b"});
    const CommandResult result = jitprobe(options);
    return std::to_string(result.status) + " " + result.out + result.err;
  }
};

TEST_F(Diff, NamesExactlyThePlaceOfAPlantedFault) {
  record("a", {});
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const std::array<uint64_t, 3> places = {0, 19'999, random() % 20'000};
    const Plan plan = {.heap = 0x7e00'0000'0000 + (uint64_t{4096} * (random() % 100'000)),
                       .fault = static_cast<Fault>(seed % 5),
                       .at = places[std::min(seed / 5, 2U)]};
    record("b", plan);
    const std::string told = diff();
    if (plan.fault == Fault::none) {
      EXPECT_THAT(told, HasSubstr("0 The runs are the same, in 20,000 events"));
      continue;
    }
    EXPECT_THAT(told,
                AllOf(HasSubstr("1 The runs part in"),
                      HasSubstr("after " + trace::quantity(plan.at, "event(s)") + " in common"),
                      HasSubstr("And then:\n  A #" + std::to_string(plan.at + 1) + " ")))
        << "seed " << seed;
    EXPECT_EQ(told.find("differ:\n  A cell") != told.npos, plan.fault == Fault::pointer) << told;
  }
}

TEST_F(Diff, SitesAndValuesCanBeLeftOut) {
  record("a", {});
  record("b", {.fault = Fault::value, .at = 4});
  EXPECT_THAT(diff({"--ignore", "a*"}), HasSubstr("0 The runs are the same, in 20,000"));
  EXPECT_THAT(diff({"--site", "taken"}), HasSubstr("0 The runs are the same, in 6,667"));
  EXPECT_THAT(diff({"--site", "other"}), HasSubstr("2 There are no events"));
  EXPECT_EQ(jitprobe({"diff", "a", "absent"}).status, 2);
}

TEST_F(Diff, PrintShowsWhatLiesAroundItsNumbers) {
  record("a", {.steps = 100});
  const auto numbers = [&](const std::string& options) {
    return shell("\"$0\" print a " + options + " | cut -d' ' -f1 | xargs").out;
  };
  EXPECT_EQ(numbers("--around 2"), "#1 #2 #3 #4 #5 #6 #7 #8 #9 #10 #11 #12\n");
  EXPECT_EQ(numbers("--around '#97' --site taken"),
            "#67 #70 #73 #76 #79 #82 #85 #88 #91 #94 #97 #100\n");
  EXPECT_EQ(numbers("--numbers --last 1"), "#100\n");
  EXPECT_THAT(jitprobe({"print", "a", "--around", "101"}).err, HasSubstr("has only 100 events"));
}

TEST_F(Diff, ThreadsMatchByTheirCreationWhicheverRunsFirst) {
  const auto record_threads = [&](const std::string& name, int first, Plan second_plan) {
    const Session session(dir / name);
    std::latch has_run(1);
    const auto work = [&](int own, Plan plan) {
      if (own != first) has_run.wait();
      run(plan);
      if (own == first) has_run.count_down();
    };
    const std::jthread one(work, 0, Plan{.steps = 100});
    const std::jthread other(work, 1, second_plan);
  };
  record_threads("a", 0, {});
  record_threads("b", 1, {});
  EXPECT_THAT(diff(), HasSubstr("0 The runs are the same, in 20,100"));
  record_threads("b", 1, {.fault = Fault::branch, .at = 500});
  EXPECT_THAT(diff(),
              HasSubstr("1 The runs part in their path, after 500 events in common on thread 2"));
}

TEST_F(Diff, RingsAreLinedUpAndNeverCalledTheSame) {
  record("a", {.steps = 400'000}, 256 << 10);
  record("b", {.steps = 400'000}, 64 << 10);
  EXPECT_THAT(diff(),
              AllOf(HasSubstr("2 No difference in the"), HasSubstr("b: the ring overwrote")));
  record("b", {.steps = 400'000, .fault = Fault::value, .at = 399'990}, 64 << 10);
  EXPECT_THAT(diff(), AllOf(HasSubstr("1 The runs part in a value"), HasSubstr(" 399990> acc")));
  record("b", {.steps = 400'000, .fault = Fault::missing, .at = 5}, 64 << 10);
  EXPECT_THAT(diff(), HasSubstr("2 The rings differ from the first event that both hold"));
}

TEST_F(Diff, ACrashIsADifference) {
  jitprobe({"record", "-o", "a", "--", EVENTS_IN_C});
  shell("\"$0\" record -o b -- sh -c '" EVENTS_IN_C "; kill -9 $$'");
  EXPECT_THAT(diff({"--site", "step"}), HasSubstr("A exits with 0, and B is killed by signal 9"));
}

TEST_F(Diff, ATraceThatLostEventsIsNotTheSame) {
  record("a", {});
  {
    const Session session(dir / "b");
    run({});
    jitprobe_report_loss("a test");
  }
  EXPECT_THAT(diff(), HasSubstr("2 No difference in the 20,000 events"));
}

TEST_F(Diff, BlocksCompareWithInstructionsByTheirSharedTags) {
  const auto record_tags = [&](const std::string& name, const char* site,
                               const std::vector<uint64_t>& tags) {
    const Session session(dir / name);
    std::vector<uint8_t> code;
    for (const uint64_t tag : tags)
      std::ranges::copy(emit_probe({.name = site, .tag = tag}), std::back_inserter(code));
    code.push_back(0xc3);
    void* const memory = mmap(nullptr, code.size(), PROT_READ | PROT_WRITE | PROT_EXEC,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::ranges::copy(code, static_cast<uint8_t*>(memory));
    register_code(memory, code.size(), name);
    reinterpret_cast<void (*)()>(memory)();
    release_code(memory);
  };
  record_tags("a", "instruction", {1, 2, 3, 4, 5});
  record_tags("b", "block", {1, 4});
  EXPECT_THAT(diff(),
              AllOf(HasSubstr("0 The runs are the same, in 2 "), HasSubstr("whose tags both")));
  record_tags("b", "block", {1, 5, 4});
  EXPECT_THAT(diff(), HasSubstr("1 The runs part in their path, after 1 event"));
}

TEST_F(Diff, TwoHonestRunsOfEachExampleAreTheSame) {
  for (const std::string example : {"recompiler", "regex_jit", "first_probe"}) {
    if (!std::filesystem::exists(EXAMPLES + example)) GTEST_SKIP() << "the examples are not built";
    for (const char* name : {"a", "b"}) jitprobe({"record", "-o", name, "--", EXAMPLES + example});
    EXPECT_THAT(diff(), HasSubstr("0 The runs are the same")) << example;
  }
}

TEST(Addresses, APageKeepsItsDistance) {
  constexpr uint64_t kOne = 0x7f00'0000'0000;
  constexpr uint64_t kOther = 0x7e00'0000'0000;
  trace::diff::Addresses addresses;
  EXPECT_FALSE(addresses.are_one_place(0x1000, 0x2000));
  EXPECT_TRUE(addresses.are_one_place(kOne + 8, kOther + 8));
  EXPECT_TRUE(addresses.are_one_place(kOne + 0x9000, kOther + 0x9000));
  EXPECT_FALSE(addresses.are_one_place(kOne, kOther + 0x1000));
  EXPECT_FALSE(addresses.are_one_place(kOne + 0x4000, kOther + 0x20000));
  EXPECT_FALSE(addresses.are_one_place(kOne + 0x20000, kOther));
  EXPECT_TRUE(addresses.are_one_place(0x7ffd'0000'0010, 0x7ffe'0000'0460));
  EXPECT_FALSE(addresses.are_one_place(0x7ffd'0001'0010, 0x7ffe'0001'0470));
  EXPECT_FALSE(addresses.are_one_place(uint64_t{100} << 32, uint64_t{100} << 33));
  EXPECT_FALSE(addresses.are_one_place(kOne / 0x1000 * 0xf00, (kOne / 0x1000 * 0xf00) + 0x1000));
}

}  // namespace
}  // namespace jitprobe::test
