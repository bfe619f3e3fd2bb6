// <jitprobe/events.h>
#include <gmock/gmock.h>
#include <jitprobe/events.h>
#include <jitprobe/probe.h>
#include <jitprobe/session.h>

#include <stdexcept>

#include "tests/cli/cli_test.h"

namespace jitprobe::test {
namespace {

class Events : public CliTest {
 protected:
  /// Without their times and threads.
  std::string lines(const std::string& options = "") const {
    return shell("\"$0\" print trace.jpt " + options + " | sed 's|^[ 0-9./]*||'").out;
  }
};

TEST_F(Events, HaveTheirValuesByNameInCAndInCpp) {
  for (const char* program : {EVENTS_IN_C, EVENTS_IN_CPP}) {
    EXPECT_EQ(jitprobe({"record", "--", program}).out, "1 1 1\n");
    EXPECT_EQ(lines("--site step --site bare --site compile --site pass"),
              "step  state.small:<0xfffffffffffffffb -5> state.bits:<0x6 6> "
              "state.ratio:<0x3fe0000000000000 0.5> heap:<0x1000 4096> "
              "-2.25:<0xc002000000000000 -2.25> next():<0x1 1>\n"
              "bare\nbegin compile  size:<0x1 1>\nbegin pass\nbegin compile  size:<0x0 0>\n"
              "end compile\nend pass\nend compile\n");
    EXPECT_THAT(lines("--site most"), testing::EndsWith(" 15:<0xf 15> 16:<0x10 16>\n"));
    EXPECT_EQ(jitprobe({"query", "trace.jpt", "--format", "csv",
                        "select count(*) n, sum(int_value) s from probe_value where name = 'i'"})
                  .out,
              "n,s\n4000,1998000\n");
  }
}

TEST_F(Events, ThatAreOffOrLeftOutEvaluateNothing) {
  EXPECT_EQ(jitprobe({"record", "--only", "bare", "--", EVENTS_IN_C}).out, "1 1 0\n");
  EXPECT_EQ(lines(), "bare\n");
  EXPECT_EQ(jitprobe({"record", "--", EVENTS_LEFT_OUT}).out, "1 1 0\n");
  EXPECT_EQ(lines(), "");
}

enum class Phase : uint8_t { sweeping = 2 };

void collect(int round) {
  const Phase phase = Phase::sweeping;
  JITPROBE_SCOPE("collect", round, phase);
  if (round == 3) throw std::runtime_error("out of room");
}

TEST_F(Events, AreSwitchedByNameAndAnExceptionEndsAScope) {
  collect(0);
  {
    const Session session(dir / "trace.jpt");
    EXPECT_EQ(disable_probes("col*"), 2U);
    collect(1);
    enable_probes("collect");
    EXPECT_THROW(collect(3), std::runtime_error);
  }
  EXPECT_EQ(lines(), "begin collect  round:<0x3 3> phase:<0x2 2>\nend collect\n");
}

}  // namespace
}  // namespace jitprobe::test
