#include <csignal>

#include "tests/cli/cli_test.h"
#include "tests/support/loaded_trace.h"
#include "tests/support/trace_builder.h"

namespace jitprobe::test {
namespace {

using Names = std::vector<std::string>;

class Record : public CliTest {
 protected:
  void write_program(std::string_view name, std::string_view text) const {
    write_bytes(dir / name, text);
    std::filesystem::permissions(dir / name, std::filesystem::perms::owner_all);
  }

  trace::Health health() const { return load_trace(dir / "trace.jpt").health; }
};

TEST_F(Record, ExitsAsTheCommandDidAndHintsAtAnEmptyTrace) {
  const CommandResult result =
      jitprobe({"record", "--", "sh", "-c", "echo $JITPROBE_TRACE; exit 7"});
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.out, canonical(dir / "trace.jpt").string() + "\n");
  EXPECT_EQ(result.err,
            "jitprobe: recorded 0 events in trace.jpt (16.0 KiB)\n"
            "jitprobe: no probes were seen: the program must emit them with libjitprobe, or run "
            "WebAssembly marks in Node.js or Chromium. To find the hot code of any program, add "
            "--sample\n");
  EXPECT_EQ(health().ending, format::Ending::exited);
  EXPECT_EQ(health().ending_code, 7);
}

TEST_F(Record, PassesArgumentsOnExactly) {
  for (Names arguments : {Names{"record", "--"}, Names{"record", "--ring", "1mb"}}) {
    arguments.insert(arguments.end(),
                     {"printf", "<%s>", "[a,b]", "", "-o", "--help", "++", "--", "print", "a b"});
    EXPECT_EQ(jitprobe(arguments).out, "<[a,b]><><-o><--help><++><--><print><a b>");
  }
}

TEST_F(Record, RunsAScriptThatNamesNoInterpreter) {
  write_program("script", "echo $1\n");
  EXPECT_EQ(jitprobe({"record", "--", "./script", "hello"}).out, "hello\n");
}

TEST_F(Record, KeepsTheEarlierTrace) {
  write_bytes(dir / "trace.jpt", "earlier");
  EXPECT_EQ(jitprobe({"record", "--", "true"}).status, 0);
  EXPECT_EQ(read_bytes(dir / "trace.jpt.old"), "earlier");
}

TEST_F(Record, ACommandThatCannotRunLeavesTheEarlierTraceInPlace) {
  write_bytes(dir / "trace.jpt", "earlier");
  write_program("crlf", "#!/bin/sh\r\n");
  write_program("foreign", "\177ELF");
  write_program("orphan", "#! /gone -x\n");
  for (const auto& [command, cause] :
       {std::pair{"no-such-program", "there is no such program in PATH"},
        {"crlf", "it is not in PATH; for the one in this folder, write ./crlf"},
        {"./crlf", "its lines end with CRLF; save it with LF"},
        {"./orphan", "its interpreter /gone: No such file or directory"},
        {"./foreign", "Exec format error"},
        {"./trace.jpt", "Permission denied"},
        {"./", "Is a directory"}}) {
    const CommandResult result = jitprobe({"record", "--", command});
    EXPECT_EQ(result.err, std::string("jitprobe: can't run '") + command + "': " + cause + "\n");
    EXPECT_EQ(result.status, 1);
    EXPECT_EQ(dir.file_names(), Names({"crlf", "foreign", "orphan", "trace.jpt"}));
    EXPECT_EQ(read_bytes(dir / "trace.jpt"), "earlier");
  }
}

TEST_F(Record, AnUnwritableOutputFailsBeforeAnythingRuns) {
  for (const std::string output : {"gone/t.jpt", "."}) {
    const CommandResult result = jitprobe({"record", "-o", output, "--", "touch", "ran"});
    EXPECT_TRUE(result.err.starts_with("jitprobe: can't write " + output + ": ")) << result.err;
    EXPECT_EQ(result.status, 1);
    EXPECT_EQ(dir.file_names(), Names());
  }
}

TEST_F(Record, PassesSignalsOnAndFinishesTheTrace) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const std::string script = "kill -" + std::to_string(signal) + " $PPID; exec sleep 60";
    EXPECT_EQ(jitprobe({"record", "--", "sh", "-c", script}).signal, signal);
    EXPECT_EQ(health().ending, format::Ending::signalled);
    EXPECT_EQ(health().ending_code, signal);
  }
}

TEST_F(Record, ShowsTheLastEventsOfACrash) {
  TraceBuilder built;
  built.define({rax_site(1, "step")});
  BuiltChunk& chunk = built.events(7, 1000);
  std::string last_events;
  for (uint64_t i = 0; i < 1000; ++i) {
    chunk.hit(1, 1000 + i, {1});
    if (i >= 990) last_events += "   0.000000" + std::to_string(i) + "  100/7  step  rax:<0x1 1>\n";
  }
  write_bytes(dir / "events", built.bytes());
  const CommandResult result =
      jitprobe({"record", "--", "sh", "-c", "cat events 1<>trace.jpt; ulimit -c 0; kill -SEGV $$"});
  EXPECT_EQ(result.signal, SIGSEGV);
  EXPECT_TRUE(result.err.ends_with("jitprobe: its last events:\n" + last_events)) << result.err;
}

}  // namespace
}  // namespace jitprobe::test
