// `record --sample`, on engines that nobody has edited.
#include "tests/samples/sampled_test.h"

namespace jitprobe::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Engines : public Sampled {
 protected:
  /// A name on PATH, or a variable that ./dev sets. Empty if there is none.
  std::string program(const std::string& name) const {
    if (const char* path = std::getenv(name.c_str())) return path;
    return shell("command -v " + name).status == 0 ? name : "";
  }

  /// It prints what it does alone, and leaves nothing behind.
  void record_unchanged(const std::vector<std::string>& command) const {
    const std::string alone = run_command(command, dir.path()).out;
    std::vector<std::string> files = dir.file_names();
    const CommandResult run = record(command);
    EXPECT_EQ(run.out, alone);
    EXPECT_THAT(run.err, Not(HasSubstr("ignored")));
    files.emplace_back("trace.jpt");
    EXPECT_THAT(dir.file_names(), testing::UnorderedElementsAreArray(files));
    std::istringstream pids(rows("select pid from process"));
    for (std::string pid; pids >> pid;) {
      EXPECT_FALSE(fs::exists("/tmp/perf-" + pid + ".map") ||
                   fs::exists("/tmp/jit-" + pid + ".dump"));
    }
  }

  void expect_names() const {
    EXPECT_LT(number("select 1.0 * total(self_dur * (name glob 'unnamed*' or kind = 'unknown')) / "
                     "sum(self_dur) from function_total where kind != 'engine'"),
              0.01)
        << report();
    EXPECT_THAT(report(), ContainsRegex("Code [^\n]*sixty[^\n]*\n[^\n]*the hot loop"));
  }
};

class Node : public Engines, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    Engines::SetUp();
    const std::string version = std::to_string(GetParam());
    if (!shell("node --version").out.starts_with("v" + version))
      node = BUILD_DIR "/nodes/" + version + "/node";
    if (program(node).empty()) GTEST_SKIP() << "./dev test fetches this Node.js, with micromamba";
  }

  std::string node = "node";
};

TEST_P(Node, JavaScript) {
  record_unchanged({node, PROGRAMS "split.js"});
  EXPECT_THAT(report({"--code", "sixty split.js:*"}), HasSubstr("imul"));
  expect_split("@ /*/split.js:*");
  expect_names();
  EXPECT_THAT(report(),
              ContainsRegex("sixty split.js:[0-9:]+  \\[turbofan[^\n]*\n +from rounds split.js"));
  EXPECT_THAT(rows("select distinct tier from function_tier"), HasSubstr("interpreted"));
}

TEST_P(Node, WebAssembly) {
  ASSERT_EQ(shell("wat2wasm --debug-names " PROGRAMS "split.wat -o split.wasm").status, 0);
  record_unchanged({node, PROGRAMS "split.js", "split.wasm"});
  expect_split("@");
  expect_names();
}

TEST_P(Node, Workers) {
  record({node, "-e", "new (require('worker_threads').Worker)('" PROGRAMS "split.js')"});
  expect_split("@ /*/split.js:*");
}

TEST_P(Node, CodeThatTheCollectorMoves) {
  write_bytes(dir / "moves.js", R"(
      const make = (i) => new Function(`return function f${i}(n) { let x = 1;
          for (let k = 0; k < n; k++) x = Math.imul(x, ${i}) ^ k; return x; }`)();
      const kept = make(99999);
      for (let i = 0; i < 30; i++) { make(i)(3e5); kept(6e6); gc(); })");
  record({node, "--expose-gc", "--stress-compaction", "moves.js"});
  EXPECT_GT(number("select 1.0 * total(self_dur * (name glob 'f99999*')) / sum(self_dur) "
                   "from function_total where kind = 'generated'"),
            0.6)
      << report();
  EXPECT_LT(number("select total(samples) from function_total where name glob 'unnamed*'"), 10);
}

TEST_P(Node, WithoutAJit) { EXPECT_EQ(record({node, "--jitless", "-p", "6 * 7"}).out, "42\n"); }

INSTANTIATE_TEST_SUITE_P(Each, Node, testing::Values(20, 22, 24, 26),
                         testing::PrintToStringParamName());

TEST_F(Engines, WithoutAnnouncingCodeHasNoNames) {
  jitprobe({"record", "--sample", "--no-announcing", "--", "node", (PROGRAMS "split.js")});
  EXPECT_THAT(report(), AllOf(HasSubstr("Code unnamed code at"), Not(HasSubstr("sixty"))));
}

TEST_F(Engines, Deno) {
  const std::string deno = program("JITPROBE_DENO");
  if (deno.empty()) GTEST_SKIP() << "./dev test fetches Deno, with micromamba";
  const TempDir cache;
  record_unchanged({"env", "DENO_NO_UPDATE_CHECK=1", "DENO_DIR=" + cache.path().string(), deno,
                    "run", (PROGRAMS "split.js"), "--perf-budget=3"});
  expect_split("@ file:///*/split.js:*");
  expect_names();
}

TEST_F(Engines, OpenJdk) {
  if (program("javac").empty()) GTEST_SKIP() << "there is no javac";
  ASSERT_EQ(shell("javac -d . " PROGRAMS "Split.java").status, 0);
  record_unchanged({"java", "-cp", ".", "Split"});
  expect_split("Split.@(*)");
  expect_names();
}

TEST_F(Engines, Erlang) {
  if (program("erlc").empty()) GTEST_SKIP() << "there is no erlc";
  ASSERT_EQ(shell("erlc " PROGRAMS "split.erl").status, 0);
  record_unchanged({"erl", "-noshell", "-s", "split", "main"});
  expect_split("split:@/2");
  expect_names();
  EXPECT_THAT(report(), ContainsRegex("split.erl:[45]"));
}

TEST_F(Engines, CPython) {
  const std::string python = program("JITPROBE_PYTHON");
  if (python.empty()) GTEST_SKIP() << "./dev test fetches Python 3.13, with micromamba";
  record_unchanged({python, PROGRAMS "split.py"});
  expect_split("py::@:*", "total_dur");
  EXPECT_THAT(report(), ContainsRegex("%  py::sixty:"));
  EXPECT_THAT(report({"--folded"}), ContainsRegex(";py::<module>:[^\n]*;py::sixty:"));
}

TEST_F(Engines, LuaJit) {
  if (program("luajit").empty()) GTEST_SKIP() << "there is no luajit";
  record_unchanged({"luajit", PROGRAMS "split.lua"});
  expect_shares(
      rows("select self_dur from function_total where kind = 'generated' order by 1 desc"));
  EXPECT_THAT(report(), ContainsRegex("Code unnamed code at.*┌.*mulsd.*└"));
}

TEST_F(Engines, Pcre2) {
  if (program("pcre2grep").empty()) GTEST_SKIP() << "there is no pcre2grep";
  std::string text;
  for (int i = 0; i < 20'000; ++i) text += std::string(200, 'a') + " b\n";
  write_bytes(dir / "text", text + "aab\n");
  record_unchanged({"pcre2grep", "-c", "(?:a|c)+?b", "text"});
  EXPECT_GT(number("select avg(kind = 'generated') from perf_sample"), 0.8);
  EXPECT_THAT(report(), ContainsRegex("Code unnamed code at.*the hot loop.*movzx"));
}

TEST_F(Engines, OurRegexExample) {
  write_bytes(dir / "text", std::string(200'000, 'x') + "12ms\n");
  record({REGEX_JIT, "[0-9]+(ms|us)", "text", "300"});
  EXPECT_THAT(report(),
              ContainsRegex("Code /\\[0-9\\]\\+\\(ms\\|us\\)/[^\n]*\n[^\n]*the hot loop"));
}

}  // namespace
}  // namespace jitprobe::test
