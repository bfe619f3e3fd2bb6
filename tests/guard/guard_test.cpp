// A bad pointer in a probe, beside the program's own handling of faults.
#include <gmock/gmock.h>

#include <csignal>
#include <iterator>
#include <sstream>

#include "tests/support/command.h"
#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

class Guard : public testing::TestWithParam<const char*> {
 protected:
  /// With pointers that were never good, and with pointers to pages that have just gone.
  static void check(const std::string& steps, const std::string& output, size_t unreadable_words,
                    int signal = 0) {
    check_once(steps, output, unreadable_words, signal);
    if (const size_t emit = steps.find("emit "); emit != std::string::npos) {
      check_once(std::string(steps).insert(emit + 5, "stale "), output, unreadable_words, signal);
    }
  }

  /// Runs the steps of program.cpp.
  static void check_once(const std::string& steps, const std::string& output,
                         size_t unreadable_words, int signal = 0) {
    SCOPED_TRACE(steps);
    const TempDir folder;
    std::vector<std::string> command = {JITPROBE_COMMAND, "record", "--", GetParam()};
    std::istringstream words(steps);
    command.insert(command.end(), std::istream_iterator<std::string>(words), {});
    const CommandResult result = run_command(command, folder.path());
    EXPECT_EQ(result.out, output);
    EXPECT_EQ(result.signal, signal) << result.err;
    EXPECT_EQ(result.status, signal == 0 ? 0 : -1);
    LoadedTrace trace = load_trace(folder / "trace.jpt");
    std::erase_if(trace.events, [](const auto& event) { return event.text().ends_with("00 0>"); });
    EXPECT_EQ(trace.events.size(), unreadable_words);
    for (const auto& event : trace.events) {
      EXPECT_THAT(event.text(), testing::EndsWith(":<unreadable>"));
    }
  }
};

TEST_P(Guard, WithoutAHandlerOnlyTheProgramsOwnFaultEndsIt) {
  check("emit probe show", "default\n", 1);
  check("emit probe fault probe", "", 1, SIGSEGV);
  check("emit raise probe", "", 0, SIGSEGV);
}

TEST_P(Guard, AHandlerGetsTheProgramsFaultsAndNoneOfOurs) {
  const std::string seen = "fault at +5 blocked\nown 4\n";
  check("install emit probe fault probe show", seen, 2);
  check("emit probe install probe fault show", seen, 2);
  check("emit signal probe fault show", "plain\nother 0\n", 1);
  check("emit install reset probe fault", "", 1, SIGSEGV);
}

TEST_P(Guard, AHandlerKeepsItsFlagsAndMask) {
  const std::string seen = "own c8000004\nfault at +5 masked onstack\ndefault\n";
  check("install_with_options show fault show fault", seen, 0, SIGSEGV);  // without us
  check("install_with_options emit probe show fault show probe fault", seen, 2, SIGSEGV);
  check("emit install_with_options probe show fault show probe fault", seen, 2, SIGSEGV);
}

TEST_P(Guard, AnIgnoredSignalStaysIgnoredButAFaultDoesNot) {
  check("emit ignore raise probe fault", "", 1, SIGSEGV);
}

TEST_P(Guard, HandlersChain) {
  const std::string seen = "chained\nfault at +5 blocked\n";
  check("install emit install_chaining probe fault", seen, 1);
  check("install emit install_unseen emit probe fault probe", seen, 2);
}

TEST_P(Guard, BlockedSignalsStayBlockedAndDoNoHarm) {
  check("block emit probe show_mask", "blocked\n", 1);
  check("emit probe block probe probe_in_thread show_mask", "blocked\n", 3);
  check("emit probe install_probing fault probe", "fault at +5 blocked\n", 3);
}

TEST_P(Guard, NoWayOfBlockingSignalsDoesHarm) {
  check("emit masking_handler probe usr1 probe", "", 3);
  check("masking_handler emit probe usr1 probe", "", 3);
  check("emit sigsuspend probe", "", 3);
  check("emit ppoll probe", "", 3);
  check("emit block_by_jump probe show_mask", "blocked\n", 2);
  check("emit probe swapcontext probe", "", 3);
  check("emit probe sighold probe show_mask", "blocked\n", 2);
}

TEST_P(Guard, APointerThatWasNeverGoodDoesNotFaultAtAll) {
  check_once("emit probe block_unseen probe", "", 2);
  check_once("emit install_unseen probe", "", 1);
}

TEST_P(Guard, OlderKindsOfHandlerGetNoneOfOurFaults) {
  check("emit sigset probe fault probe", "plain\n", 2);
  check("emit sysv_signal probe fault probe fault", "plain\n", 2, SIGSEGV);
}

TEST_P(Guard, AContextCanBeResumedTwice) {
  check_once("emit resume_twice", "turn 1\nturn 2\nturn 3\n", 0);
}

TEST_P(Guard, AHandlerThatWasSavedUnseenCanBePutBack) {
  check("masking_handler emit replace_unseen usr1 put_back usr1", "replacement\n", 1);
}

TEST_P(Guard, ChildProcessesHaveHandlersOfTheirOwn) {
  check("emit install vfork probe fault", "fault at +5 blocked\n", 1);
  check("emit fork install probe fault", "fault at +5 blocked\n", 1);
}

INSTANTIATE_TEST_SUITE_P(Library, Guard,
                         testing::Values(GUARD_LINKED, GUARD_INDIRECT, GUARD_LOADED),
                         [](const auto& way) {
                           return std::filesystem::path(way.param).filename().string();
                         });

}  // namespace
}  // namespace jitprobe::test
