// Traces that a release has recorded. Every later one must read them whole, so never replace one.
#include <gmock/gmock.h>

#include "tests/cli/cli_test.h"

namespace jitprobe::test {
namespace {

class Released : public CliTest {
 protected:
  explicit Released(const std::string& name) : trace_(TRACES "/" + name) {}

  /// As CSV, without the header.
  std::string rows(const std::string& sql) const {
    const CommandResult result = jitprobe({"query", trace_, sql, "--format", "csv"});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out.substr(result.out.find('\n') + 1);
  }

  CommandResult print() const { return jitprobe({"print", trace_}); }

 private:
  std::string trace_;
};

// With `record --sched`: a JIT runs work(1), work(2) in a thread and work(3) in a fork, frees the
// code and calls report_loss. Then Node.js hits one mark.
struct Version1 : Released {
  Version1() : Released("version_1.jpt.gz") {}
};

TEST_F(Version1, HasEveryKindOfSite) {
  EXPECT_EQ(rows("select kind, name, hits, every, condition, mark_id from probe_site"),
            "begin,work,3,1,,\n"
            "mark,START_ROI,3,1,,4099\n"
            "print,,3,1,,\n"
            "snapshot,vectors,3,1,,\n"
            "snapshot,memory,3,1,,\n"
            "snapshot,untimed,3,1,,\n"
            "snapshot,sampled,1,2,rdi > 1,\n"
            "snapshot,formatted,3,1,,\n"
            "count,calls,3,1,,\n"
            "mark,SEVEN,3,1,,7\n"
            "mark,STOP_ROI,3,1,,4100\n"
            "end,work,3,1,,\n"
            "mark,FROM_WASM,1,1,,9\n");
  EXPECT_EQ(rows("select name from mark where source = 'wasm'"), "FROM_WASM\n");
}

TEST_F(Version1, HasEveryKindOfValue) {
  const std::string text = print().out;
  for (const char* value :
       {"begin work  rdi:<0x2 2>", "n=edi:<0x2 2> 42", "xmm0:<2.5 0 0 0>",
        "xmm0:<0x0000000040200000 ", "flags:<0x246 PF ZF>", "0x10000000:<0x6568 25960>",
        "0x10000000:<\"hello\">", "0x10000ffc: 01020304", "0x10001000: <4 unreadable>",
        "0x0:<unreadable>", "untimed  dil:<0x2 2>", "sampled  di:<0x2 2>", "rdi:<smi 2>"}) {
    EXPECT_THAT(text, testing::HasSubstr(value));
  }
}

TEST_F(Version1, HasItsThreadsAndTimes) {
  EXPECT_EQ(rows("select p.name, t.name, tid, count(*), min(ts) from probe_hit "
                 "join thread t using (utid) join process p using (upid) group by tid"),
            "old_jit,old_jit,20623,10,2547696414083\n"
            "old_jit,worker,20624,11,2547696837265\n"
            "old_jit,old_jit,20625,10,2547697572702\n"
            "node,node,20626,1,2547846714038\n");
  EXPECT_EQ(rows("select dur from slice where name = 'work'"), "276237\n258153\n176841\n");
  EXPECT_EQ(rows("select count(*), sum(dur) from sched"), "90,98718124\n");
}

TEST_F(Version1, HasItsCode) {
  EXPECT_EQ(rows("select name, size, unload_ts - load_ts from code"), "work,269,1618649\n");
  EXPECT_EQ(rows("select text, file, line from disassembly(0) where text not null"),
            "\"mov eax, 0x40200000\",work.lang,1\n"
            "\"movd xmm0, eax\",work.lang,1\n"
            "\"mov esi, 0x10000000\",work.lang,1\n"
            "\"xor eax, eax\",work.lang,1\n"
            "ret,work.lang,2\n");
}

TEST_F(Version1, TellsOfItsLoss) {
  EXPECT_EQ(print().err, "jitprobe: warning: events are missing: a reason that the program gave\n");
}

// With `record --ring 64K`: 100 hits of 4 KB that hold 0 to 99, one small hit, and an abort.
struct Version1Ring : Released {
  Version1Ring() : Released("version_1_ring.jpt.gz") {}
};

TEST_F(Version1Ring, HasTheLatestEventsAndItsEnding) {
  EXPECT_EQ(rows("select count(*), min(int_value), max(int_value) from probe_value "
                 "where name = 'edi'"),
            "20,80,99\n");
  EXPECT_EQ(rows("select name, value from stats where value order by name"),
            "events,21\nexit_signal,6\noverwritten_events,80\n");
}

}  // namespace
}  // namespace jitprobe::test
