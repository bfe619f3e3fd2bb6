// The manual's samples for the shell, in JavaScript and in SQL.
#include <gmock/gmock.h>

#include "tests/openharmony/rawtrace_writer.h"
#include "tests/support/command.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

std::string sample(const std::string& name) { return read_bytes(fs::path(SAMPLES) / name); }

/// A user's folder, with the command on PATH and the npm package installed.
class ManualScripts : public testing::Test {
 protected:
  ManualScripts() {
    create_directory(dir / "node_modules");
    create_symlink(NPM_PACKAGE, dir / "node_modules/jitprobe");
  }

  /// Returns its standard output. Each of its commands must succeed.
  std::string shell(const std::string& script) const {
    const std::string path = "PATH=" + fs::path(JITPROBE_COMMAND).parent_path().native() +
                             ":$PATH:/usr/share/perl5/Devel/NYTProf\n";
    const CommandResult result =
        run_command({"bash", "-euo", "pipefail", "-c", path + script}, dir.path());
    EXPECT_EQ(result.status, 0) << script << result.err;
    return result.out;
  }

  void record_a_jit() const { shell("jitprobe record -- " REGEX_JIT); }

  void write_a_rawtrace() const {
    using namespace rawtrace;
    write_bytes(dir / "trace.sys",
                file_header() + segment(formats, linux_formats()) +
                    segment(page_format, page_format_of(8)) +
                    segment(pages, linux_page(1000, linux_record(0, marker(7, "B|7|draw")))));
  }

  TempDir dir;
};

TEST_F(ManualScripts, Marks) {
  write_bytes(dir / "app.js", sample("wasm-marks/webassembly-marks-2.js"));
  EXPECT_THAT(shell(sample("wasm-marks/webassembly-marks.sh")),
              ContainsRegex("mark 0x1 START_PARSE\n.*mark 0x2 STOP_PARSE\n"));
}

TEST_F(ManualScripts, Instrumenting) {
  write_bytes(dir / "app.wat", R"((module (func $parse_item)
                                    (func (export "parse_list") call $parse_item)))");
  write_bytes(dir / "app.js", R"(WebAssembly.instantiate(require("fs").readFileSync("app.wasm"))
                                   .then(({instance}) => instance.exports.parse_list()))");
  shell("wat2wasm --debug-names app.wat");
  EXPECT_THAT(
      shell(sample("wasm-instrument/instrumenting-webassembly.sh")),
      ContainsRegex("enter parse_list.*enter parse_item.*exit parse_item.*exit parse_list"));
}

TEST_F(ManualScripts, Orc) {
  if (!fs::exists(fs::path(JITPROBE_COMMAND).parent_path() / "../lib/jitprobe/orc_runner")) {
    GTEST_SKIP() << "needs LLVM";
  }
  write_bytes(dir / "program.c",
              "int puts(const char*); int main(int n, char** a) { puts(a[1]); }");
  EXPECT_THAT(shell(sample("commands/orc.sh")), AllOf(HasSubstr("input.txt\n"), HasSubstr("main")));
}

TEST_F(ManualScripts, FlameGraph) {
  record_a_jit();
  shell(sample("report/flame-graphs.sh"));
  EXPECT_THAT(read_bytes(dir / "slices.svg"), HasSubstr("<title>search ("));
}

TEST_F(ManualScripts, Sampling) {
  if (run_command({JITPROBE_COMMAND, "record", "--sample", "--", "true"}, dir.path()).status != 0) {
    GTEST_SKIP() << "this system allows no sampling";
  }
  write_bytes(dir / "app.js", R"(
      function main() { let x = 1; for (let i = 0; i < 2e8; i++) x = Math.imul(x, x) ^ i; return x; }
      const [start, stop] = Object.values(new WebAssembly.Instance(new WebAssembly.Module(
          require("fs").readFileSync("roi.wasm"))).exports);
      start(); main(); stop();)");
  shell("jitprobe wasm markers 0x1003 0x1004 -o roi.wasm");
  EXPECT_THAT(shell(sample("sampling/sampling-any-engine.sh")), HasSubstr("the hot loop"));
  EXPECT_THAT(shell(sample("sampling/the-report.sh")),
              ContainsRegex("Code main .* of [0-9]+ samples"));
  EXPECT_THAT(read_bytes(dir / "samples.svg"), HasSubstr("<title>main "));
  write_bytes(dir / "hot.sql", sample("sql/samples.sql"));
  EXPECT_THAT(shell("jitprobe query trace.jpt --format csv < hot.sql"),
              ContainsRegex("\nmain .*,turbofan,"));
}

TEST_F(ManualScripts, Events) {
  EXPECT_THAT(shell("jitprobe record -- " EVENTS_SAMPLE "; jitprobe print trace.jpt"),
              ContainsRegex("begin run  size:<0x2 2>\n.*step  pc:<0x0 0> acc:<0x3 3>\n.*end run"));
}

TEST_F(ManualScripts, FindingAMiscompile) {
  const std::string path = "PATH=$PATH:$(dirname " MISCOMPILE ")\n";
  EXPECT_THAT(shell(path + "{\n" + sample("diff/finding-a-miscompile.sh") + "} || echo status $?"),
              ContainsRegex("part in a value.*in between, in B:.*shl r[0-9]+d, 1\n.*status 1"));
}

TEST_F(ManualScripts, Places) {
  if (run_command({JITPROBE_COMMAND, "record", "--at", "exit", "--", "true"}, dir.path()).status !=
      0) {
    GTEST_SKIP() << "this system allows no breakpoints";
  }
  write_bytes(dir / "app.js", "function hash_block(x) { return x; } hash_block(5);");
  EXPECT_THAT(shell(sample("places/probes-in-code-that-is-already-built.sh")),
              ContainsRegex("hash_block app.js:1:20.* rdi:<.*<0x0000000500000000 "));
}

TEST_F(ManualScripts, InstrumentingAtLoad) {
  write_bytes(dir / "app.wat", R"((func (export "parse") (param i32) (result i32) i32.const 9))");
  write_bytes(dir / "app.js", R"(WebAssembly.instantiate(require("fs").readFileSync("app.wasm"))
      .then(({ instance }) => instance.exports.parse(4));)");
  shell("wat2wasm app.wat\n" + sample("wasm-instrument/as-they-are-loaded.sh"));
  EXPECT_THAT(shell("jitprobe print trace.jpt"),
              ContainsRegex("enter parse +arg0:<0x4 4>\n.*exit parse +result0:<0x9 9>"));
}

TEST_F(ManualScripts, Rawtrace) {
  write_a_rawtrace();
  shell(sample("formats/openharmony-rawtrace.sh"));
  EXPECT_THAT(read_bytes(dir / "trace.txt"), HasSubstr("tracing_mark_write: B|7|draw\n"));
}

TEST_F(ManualScripts, Sql) {
  record_a_jit();
  write_bytes(dir / "my_query.sql", sample("sql/tables-2.sql"));
  EXPECT_THAT(shell(sample("sql/sql.sh")),
              AllOf(ContainsRegex("search +3 "), HasSubstr("\n0,search,3"), HasSubstr(",ret,")));
  write_bytes(dir / "values.sql", sample("sql/tables.sql"));
  EXPECT_THAT(shell("jitprobe query trace.jpt --format csv < values.sql"), HasSubstr("\n16,1"));
}

TEST_F(ManualScripts, Metrics) {
  record_a_jit();
  EXPECT_THAT(shell(sample("metrics/metrics.sh")),
              AllOf(HasSubstr("transitions"), HasSubstr("\"regions\"")));
}

TEST_F(ManualScripts, TwoTraces) {
  write_bytes(dir / "app.js", sample("wasm-marks/webassembly-marks-2.js"));
  shell("jitprobe wasm markers START_PARSE=1 STOP_PARSE=2 -o markers.wasm");
  shell(sample("convert/several-traces-on-one-timeline.sh"));
  EXPECT_THAT(shell("jitprobe query both.pftrace 'select distinct name from slice'"),
              AllOf(HasSubstr("PARSE"), HasSubstr("V8.")));
}

class ManualJavaScript : public ManualScripts {
 protected:
  void SetUp() override {
    if (!fs::exists(NPM_PACKAGE "/dist/jitprobe.js")) GTEST_SKIP() << "./dev build makes js/dist";
  }
};

TEST_F(ManualJavaScript, Markers) {
  write_bytes(dir / "app.mjs", sample("javascript/javascript.js"));
  EXPECT_THAT(shell("jitprobe record -- node app.mjs; jitprobe print trace.jpt"),
              ContainsRegex("START_BENCHMARK.*START_parse.*STOP_parse.*CACHE_MISS.*STOP_BENCH"));
}

TEST_F(ManualJavaScript, ThePortableRecorder) {
  write_bytes(dir / "app.js", "const jitprobe = require('jitprobe'), work = () => {};\n" +
                                  sample("javascript/the-portable-recorder.js") +
                                  "require('fs').writeFileSync('trace.jpt', trace);");
  EXPECT_THAT(shell("node app.js; jitprobe print trace.jpt"),
              ContainsRegex("START_work.*STOP_work"));
}

TEST_F(ManualJavaScript, TheTraceProcessor) {
  if (!fs::exists(ENGINE)) GTEST_SKIP() << "./dev build makes the WebAssembly, with micromamba";
  record_a_jit();
  write_a_rawtrace();
  write_bytes(dir / "app.mjs", sample("javascript/the-trace-processor.js") +
                                   "console.log(JSON.stringify([warnings, columns, rows]));"
                                   "console.log(await blob.text());");
  EXPECT_THAT(shell("node app.mjs"),
              AllOf(HasSubstr(R"([[],["name","hits"],[["search",3])"), HasSubstr("B|7|draw")));
}

}  // namespace
}  // namespace jitprobe::test
