// `wasm instrument` on modules that others wrote, judged by V8 and Binaryen.
#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "tests/cli/cli_test.h"

namespace jitprobe::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Arguments = std::vector<std::string>;

std::string installed(const char* variable) {
  const char* path = std::getenv(variable);
  return path == nullptr ? "" : path;
}

std::string workload(const std::string& name) { return WORKLOADS "/" + name; }

class RealModules : public CliTest {
 protected:
  void SetUp() override {
    for (const char* variable : {"JITPROBE_SQLITE", "JITPROBE_ESBUILD", "JITPROBE_RESVG",
                                 "JITPROBE_CFR", "JITPROBE_WASM_OPT", "JITPROBE_NEW_NODE"}) {
      if (installed(variable).empty()) GTEST_SKIP() << "./dev test sets " << variable;
    }
  }

  std::string output_of(const Arguments& command) const {
    const CommandResult result = run_command(command, dir.path());
    EXPECT_EQ(result.status, 0) << testing::PrintToString(command) << result.err;
    return result.out;
  }

  /// Returns the name of the result.
  std::string instrument(const std::string& module, const std::string& form) const {
    std::string output = form + "-" + std::filesystem::path(module).filename().string();
    output_of({JITPROBE_COMMAND, "wasm", "instrument", module, "-o", output, "--as", form,
               "--functions", "*", "--loops"});
    return output;
  }

  static Arguments recorded(Arguments command) {
    command.insert(command.begin(), {JITPROBE_COMMAND, "record", "--"});
    return command;
  }

  /// The last trace has this many entries at least, and an exit for each. Returns its warnings.
  std::string expect_whole_slices(long at_least) const {
    const CommandResult counted = shell(R"("$0" print trace.jpt |
      awk '{ n[$3]++ } END { print n["enter"] + 0, n["exit"] + 0 }')");
    long entries = 0;
    long exits = 0;
    std::istringstream(counted.out) >> entries >> exits;
    EXPECT_GE(entries, at_least);
    EXPECT_EQ(entries, exits);
    return counted.err;
  }

  void expect_valid_both_ways(const std::string& module) const {
    for (const char* form : {"calls", "metadata"}) {
      const std::string output = instrument(module, form);
      output_of({node, "--no-wasm-lazy-validation", "-e",
                 "new WebAssembly.Module(fs.readFileSync(process.argv[1]))", output});
      output_of({wasm_opt, "-all", "-q", output});
      const std::string listing = output_of({JITPROBE_COMMAND, "wasm", "inspect", output});
      EXPECT_NE(listing.find("wasm:enter"), std::string::npos);
      for (const char* fault : {"misplace", "drops all", "V8 ignores", "V8 drops it"}) {
        EXPECT_EQ(listing.find(fault), std::string::npos) << form << ": " << fault;
      }
    }
  }

  const std::string node = installed("JITPROBE_NEW_NODE");
  const std::string wasm_opt = installed("JITPROBE_WASM_OPT");
  const std::string sqlite = installed("JITPROBE_SQLITE");
  const std::string resvg = installed("JITPROBE_RESVG");
};

TEST_F(RealModules, SqliteValidates) { expect_valid_both_ways(sqlite + "/dist/sqlite3.wasm"); }
TEST_F(RealModules, ResvgValidates) { expect_valid_both_ways(resvg + "/index_bg.wasm"); }
TEST_F(RealModules, EsbuildValidates) {
  expect_valid_both_ways(installed("JITPROBE_ESBUILD") + "/esbuild.wasm");
}
TEST_F(RealModules, CfrValidates) {
  expect_valid_both_ways(installed("JITPROBE_CFR") + "/cfr.wasm");
}

TEST_F(RealModules, SqliteGivesTheSameResults) {
  const auto queries = [&](const std::string& module) -> Arguments {
    return {"node", workload("sqlite.mjs"), sqlite, module, "200"};
  };
  const auto results_of = [&](const Arguments& command) {
    const std::string out = output_of(command);
    return out.substr(out.find('\n') + 1);  // behind the time
  };
  const std::string original = sqlite + "/dist/sqlite3.wasm";
  const std::string expected = results_of(queries(original));
  ASSERT_THAT(expected, HasSubstr("10100"));
  EXPECT_EQ(results_of(queries(instrument(original, "metadata"))), expected);
  const Arguments marked = queries(instrument(original, "calls"));
  EXPECT_EQ(results_of(marked), expected);
  EXPECT_EQ(results_of(recorded(marked)), expected);
  EXPECT_EQ(expect_whole_slices(10'000), "");
}

TEST_F(RealModules, ResvgDrawsTheSamePicture) {
  const auto drawing = [&](const std::string& module) -> Arguments {
    return {"node", workload("resvg.mjs"), resvg, module};
  };
  const std::string original = resvg + "/index_bg.wasm";
  const std::string expected = output_of(drawing(original));
  ASSERT_THAT(expected, HasSubstr("48x32"));
  EXPECT_EQ(output_of(drawing(instrument(original, "metadata"))), expected);
  const Arguments marked = drawing(instrument(original, "calls"));
  EXPECT_EQ(output_of(marked), expected);
  EXPECT_EQ(output_of(recorded(marked)), expected);
  EXPECT_EQ(expect_whole_slices(1000), "");
}

TEST_F(RealModules, GiveTheSameResultsWithAllValuesCapturedAtLoad) {
  for (const Arguments& command :
       {Arguments{"node", workload("sqlite.mjs"), sqlite, sqlite + "/dist/sqlite3.wasm", "200"},
        Arguments{"node", workload("resvg.mjs"), resvg, resvg + "/index_bg.wasm"}}) {
    Arguments captured = {
        JITPROBE_COMMAND,           "record", "--wasm-functions", "*", "--capture",
        "args,results,u64[arg0+8]", "--"};
    captured.insert(captured.end(), command.begin(), command.end());
    const auto results_of = [&](const Arguments& each) {
      const std::string out = output_of(each);
      return command.size() == 5 ? out.substr(out.find('\n')) : out;  // behind SQLite's time
    };
    EXPECT_EQ(results_of(captured), results_of(command));
    EXPECT_EQ(expect_whole_slices(1000), "");
  }
}

TEST_F(RealModules, RandomModulesKeepTheirBehaviour) {
  const Arguments run = {node, "--wasm-allow-mixed-eh-for-testing", workload("fuzzed.mjs")};
  Arguments originals = run;
  Arguments calls = run;
  Arguments metadata = run;
  for (unsigned seed = 0; seed < 24; ++seed) {
    std::mt19937 random(seed);
    std::string noise(12'000, 0);
    for (char& byte : noise) byte = static_cast<char>(random());
    write_bytes(dir / "noise", noise);
    const std::string module = std::to_string(seed) + ".wasm";
    Arguments make = {wasm_opt,
                      "-ttf",
                      "noise",
                      "-o",
                      module,
                      "-all",
                      "--disable-strings",
                      "--disable-shared-everything",
                      "--disable-fp16",
                      "--denan",
                      "--legalize-js-interface"};
    // The instrumenter wraps bodies in another way for each kind of exceptions, and for none.
    if (seed % 3 == 0) make.emplace_back("--disable-exception-handling");
    if (seed % 3 == 1) make.emplace_back("--translate-to-exnref");
    output_of(make);
    originals.push_back(module);
    calls.push_back(instrument(module, "calls"));
    metadata.push_back(instrument(module, "metadata"));
  }
  const std::string expected = output_of(originals);
  ASSERT_GT(std::ranges::count(expected, '\n'), 500);
  EXPECT_THAT(expected, Not(HasSubstr("WebAssembly.Instance()")));
  EXPECT_EQ(output_of(calls), expected);
  EXPECT_EQ(output_of(metadata), expected);
  EXPECT_EQ(output_of(recorded(calls)), expected);
  EXPECT_THAT(shell(R"("$0" print trace.jpt | head -100)").out, HasSubstr(" enter "));
}

}  // namespace
}  // namespace jitprobe::test
