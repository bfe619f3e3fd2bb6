#include <gmock/gmock.h>
#include <jitprobe/session.h>

#include <random>
#include <regex>
#include <string>

#include "examples/regex/matcher.h"
#include "registers.h"
#include "tests/support/command.h"
#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"

namespace {

using jitprobe::test::load_trace;
using jitprobe::test::run_command;
using jitprobe::test::TempDir;

TEST(FirstProbe, PrintsToStderrWithNoSetUp) {
  const auto result = run_command({FIRST_PROBE});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.err, kSumLine);
}

TEST(FirstProbe, OutlivesAStderrThatTakesNothing) {
  const TempDir folder;
  for (const std::string stderr_is : {"mkfifo p; exec 3<>p 2>p 3<&-", "ulimit -f 0; exec 2>file"}) {
    const auto result = run_command({"sh", "-c", stderr_is + "; exec " FIRST_PROBE}, folder.path());
    EXPECT_EQ(result.status, 0) << stderr_is;
  }
}

TEST(Recompiler, ItsReportNamesTheHotBlocksWithTheirRegisters) {
  const TempDir folder;
  const auto jitprobe = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), JITPROBE_COMMAND);
    return run_command(arguments, folder.path()).out;
  };
  EXPECT_EQ(jitprobe({"record", RECOMPILER}), "5000 blocks ran 201380 times\n");
  EXPECT_THAT(
      jitprobe({"report", "trace.jpt"}),
      testing::AllOf(testing::ContainsRegex("Blocks [^\n]*\n +12,501 +6% +block@0x409 +block_409"),
                     testing::ContainsRegex("guest@0x409 +(r8d|w4) = 1 to 12501")));
  EXPECT_EQ(
      jitprobe(
          {"query", "trace.jpt", "--format", "csv",
           "select name, count(distinct tag) tags, sum(hits) hits from probe_site group by 1"}),
      "name,tags,hits\nblock,5000,201380\nguest,5000,201380\n");
}

TEST(RegexJit, PrintsTheMatchingLines) {
  EXPECT_EQ(run_command({REGEX_JIT}).out, "compiled in 12ms\nGC paused for 250us\n");

  const TempDir folder;
  jitprobe::test::write_bytes(folder / "words", "cat\ndog\ncart");
  const auto result = run_command({REGEX_JIT, "car?t", folder / "words", "1000"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "cat\ncart\n");
  EXPECT_EQ(result.err, "");
}

TEST(RegexJit, ExplainsWrongArguments) {
  EXPECT_EQ(run_command({REGEX_JIT, "a"}).status, 2);
  for (const char* passes : {"0", "3x", "-1", "99999999999"}) {
    EXPECT_EQ(run_command({REGEX_JIT, "a", "/dev/null", passes}).err,
              "usage: regex_jit [PATTERN FILE [PASSES]]\n");
  }
  EXPECT_EQ(run_command({REGEX_JIT, "a", "/"}).err, "regex_jit: can't read /: Is a directory\n");
  EXPECT_EQ(run_command({REGEX_JIT, "(a", "/dev/null"}).err,
            "regex_jit: at offset 2 of the pattern: a ) is missing\n");
}

TEST(RegexJit, RecordsEachStepOfASearch) {
  using jitprobe::ProbeKind;
  const TempDir folder;
  {
    const jitprobe::Session session(folder / "trace");
    EXPECT_EQ(regex::Matcher("ab").search("xxab"), 4);
  }
  const auto trace = load_trace(folder / "trace");
  std::vector<ProbeKind> kinds;
  kinds.reserve(trace.events.size());
  for (const auto& event : trace.events) kinds.push_back(event.site->kind);
  ASSERT_EQ(kinds, (std::vector{ProbeKind::begin, ProbeKind::snapshot, ProbeKind::snapshot,
                                ProbeKind::mark, ProbeKind::snapshot, ProbeKind::end}));
  EXPECT_EQ(trace.events[1].value(kOffsetRegister), 2);
  EXPECT_EQ(trace.events[1].value(kStatesRegister), 0b11);
  EXPECT_EQ(trace.events[4].value(kOffsetRegister), 4);
}

TEST(RegexJit, RefusesWhatItCannotCompile) {
  for (const char* pattern :
       {"a)", "[a", "[a-", "*", "a**", "[z-a]", "\\", "\\d", "^a", "a{2}", "[[:alpha:]]"}) {
    EXPECT_THROW(regex::Matcher{pattern}, std::invalid_argument) << pattern;
  }
  EXPECT_THROW(regex::Matcher{std::string(100'000, '(')}, std::invalid_argument);
  EXPECT_THROW(regex::Matcher{std::string(64, 'a')}, std::invalid_argument);
  EXPECT_EQ(regex::Matcher(std::string(63, 'a')).search(std::string(70, 'a')), 63);
}

class RandomPatterns : public testing::Test {
 protected:
  std::string one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  /// Groups have no `*` or `+` inside, which would take std::regex exponential time.
  std::string pattern(bool in_group) {
    std::string result;
    for (auto atoms = 1 + random_() % 4; atoms > 0; --atoms) {
      if (!in_group && random_() % 4 == 0) {
        result += "(" + pattern(true) + ")" + one_of({"", "?", "*", "+"});
      } else {
        result += one_of({"a", "b", "c", ".", "\\.", "[ab]", "[^a]", "[b-d.]", "[a-]", "\xe9"});
        result += in_group ? one_of({"", "", "", "?"}) : one_of({"", "", "?", "*", "+"});
      }
      if (atoms > 1 && random_() % 6 == 0) result += '|';
    }
    return result;
  }

  std::string text() {
    std::string result;
    for (auto size = random_() % 20; size > 0; --size) {
      result += one_of({"a", "a", "b", "c", "d", ".", "-", "\n", "\xe9"});
    }
    return result;
  }

  void compare_with_std_regex() {
    int matches = 0;
    for (int i = 0; i < 200; ++i) {
      const std::string source = pattern(false);
      const regex::Matcher matcher(source);
      const std::regex oracle(source);
      for (int j = 0; j < 10; ++j) {
        const std::string subject = text();
        std::optional<size_t> expected;
        for (size_t end = 0; end <= subject.size() && !expected; ++end) {
          if (std::regex_search(subject.substr(0, end), oracle)) expected = end;
        }
        ASSERT_EQ(matcher.search(subject), expected) << '/' << source << "/ in " << subject;
        matches += expected ? 1 : 0;
      }
    }
    EXPECT_GT(matches, 200);
    EXPECT_LT(matches, 1800);
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(RandomPatterns, MatchAsStdRegexDoes) { compare_with_std_regex(); }

TEST_F(RandomPatterns, MatchAsStdRegexDoesWhileRecording) {
  const TempDir folder;
  const jitprobe::Session session(folder / "trace");
  compare_with_std_regex();
}

}  // namespace
