#include "tests/cli/cli_test.h"
#include "tests/support/trace_builder.h"
#include "trace/import/importer.h"

namespace jitprobe::test {
namespace {

class Print : public CliTest {
 protected:
  void save() const { write_bytes(dir / "t.jpt", built.bytes()); }

  CommandResult print() const {
    save();
    return jitprobe({"print", "t.jpt"});
  }

  TraceBuilder built;
};

TEST_F(Print, ShowsEachKindOfProbe) {
  SiteDefinition text = rax_site(2, "");
  text.kind = ProbeKind::print;
  text.fields = {{.text = "i="}, text.fields[0], {.text = "\n"}};
  built.define({rax_site(1, "loop"),
                text,
                {.id = 3, .kind = ProbeKind::mark, .mark_id = 0x1001},
                {.id = 4, .kind = ProbeKind::mark, .mark_id = 0xffffffff},
                {.id = 5, .kind = ProbeKind::begin, .name = "gc"},
                {.id = 6, .kind = ProbeKind::end},
                {.id = 7,
                 .name = "buffer",
                 .fields = {{.kind = FieldKind::memory, .size = 4}},
                 .value_bytes = 24},
                {.id = 8, .kind = ProbeKind::count, .name = "cold", .counter = 0},
                {.id = 9, .kind = ProbeKind::count, .name = "hot", .counter = 1}});
  BuiltChunk& chunk = built.events(7, 900);
  chunk.hit(3, 990).hit(1, 1001, {42}).hit(2, 1002, {7}).hit(5, 1003).hit(6, 1004).hit(6, 1005);
  chunk.hit(7, 1006, {0x5000, 4, 0x44332211}).hit(4, 12'000'001'000);
  built.counters(0, {2, 5000});
  const CommandResult result = print();
  EXPECT_EQ(result.out,
            "  -0.000000010  100/7  mark 0x1001 START_BENCHMARK\n"
            "   0.000000001  100/7  loop  rax:<0x2a 42>\n"
            "   0.000000002  100/7  i=rax:<0x7 7>\n"
            "   0.000000003  100/7  begin gc\n"
            "   0.000000004  100/7  end gc\n"
            "   0.000000005  100/7  end\n"
            "   0.000000006  100/7  buffer\n"
            "        0x5000: 11223344\n"
            "  12.000000000  100/7  mark 0xffffffff\n"
            "counts:\n"
            "          5000  hot\n"
            "             2  cold\n");
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(shell("cat t.jpt | \"$0\" print -").out, result.out);
}

TEST_F(Print, KeepsTheTracesTextHarmless) {
  SiteDefinition site = rax_site(1, "a\x1b[2J\n");
  site.fields.edit()[0].text = "r\r";
  site.fields.edit().push_back({.text = "one\a\ntwo\xff"});
  built.define({site, {.id = 2, .kind = ProbeKind::count, .name = "\x1b"}});
  built.events(7, 1000).hit(1, 1000, {1});
  EXPECT_EQ(print().out,
            "   0.000000000  100/7  a\\x1b[2J\\n\n"
            "        r\\x0d:<0x1 1> one\\x07\n"
            "        two\\xff\n"
            "counts:\n"
            "             0  \\x1b\n");
}

TEST_F(Print, SaysOnlyWhatWasLostWhenThePipeCloses) {
  built.header().losses.events = 3;
  built.define({rax_site(1, std::string(1000, 'x'))});
  BuiltChunk& chunk = built.events(7, 1000);
  for (uint64_t i = 0; i < 2000; ++i) chunk.hit(1, 1000 + i, {i});
  save();
  EXPECT_EQ(shell("{ \"$0\" print t.jpt; echo $? >&2; } | head -1").err,
            "jitprobe: warning: lost 3 events for lack of room in the trace\n0\n");
}

TEST_F(Print, FailsIfItCannotWrite) {
  built.define({rax_site(1, "a")});
  built.events(7, 1000).hit(1, 1000, {1});
  save();
  const CommandResult result = shell("\"$0\" print t.jpt >/dev/full");
  EXPECT_EQ(result.err, "jitprobe: can't write standard output: No space left on device\n");
  EXPECT_EQ(result.status, 1);
}

TEST_F(Print, NamesTheFileThatItCannotRead) {
  write_bytes(dir / "notes.txt", "hello");
  for (const auto& [file, message] :
       {std::pair{"notes.txt",
                  "notes.txt: it is not a trace in a known format: " + trace::known_formats()},
        {"gone", "gone: No such file or directory"},
        {".", ".: Is a directory"}}) {
    const CommandResult result = jitprobe({"print", file});
    EXPECT_EQ(result.err, std::string("jitprobe: can't read ") + message + "\n");
    EXPECT_EQ(result.status, 1);
  }
}

}  // namespace
}  // namespace jitprobe::test
