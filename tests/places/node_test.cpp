// `record --at` and `--wasm-functions`, in each Node.js.
#include <fstream>

#include "tests/places/placed_test.h"

namespace jitprobe::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string kCalls = PROGRAMS "calls.js";
const std::string kValues = PROGRAMS "values.js";

class InNode : public Placed, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    Placed::SetUp();
    const std::string version = std::to_string(GetParam());
    if (!shell("node --version").out.starts_with("v" + version)) {
      node = BUILD_DIR "/nodes/" + version + "/node";
      if (!std::filesystem::exists(node)) GTEST_SKIP() << "./dev test fetches this Node.js";
    }
    ASSERT_EQ(shell("wat2wasm --enable-tail-call --debug-names " PROGRAMS "values.wat").status, 0);
  }

  std::string node = "node";
};

TEST_P(InNode, AnEntryCountsEachCallOnceThroughAllTiers) {
  const CommandResult run = record({"--at", "mix", "--capture", "rdi,u64[rsp+24]"}, {node, kCalls});
  EXPECT_EQ(hits("mix calls.js:*"), run.out);
  EXPECT_THAT(run.err, Not(HasSubstr("warning")));
  // The second argument, as a small integer of V8's.
  EXPECT_EQ(rows("select sum(int_value >> 32) from probe_value where name = 'u64[rsp+24]'"),
            "2999700002\n");
  record({"--at", "mix", "--counts-only"},
         {node, "--expose-gc", "--stress-compaction", "--deopt-every-n-times=5000", kCalls});
  EXPECT_EQ(hits("mix calls.js:*"), run.out);
}

TEST_P(InNode, AnEntryInOneTierIsNotInlinedAway) {
  const CommandResult run = record({"--at", "mi* [turbofan]", "--counts-only"},
                                   {node, "--no-concurrent-recompilation", "--no-maglev", kCalls});
  EXPECT_GT(std::stoi(hits("mix calls.js:* [[]turbofan]")), 300'000);
  EXPECT_THAT(run.err, Not(HasSubstr("native functions")));
}

TEST_P(InNode, AsmJsHasEntriesToo) {
  std::ofstream(dir / "asm.js") << "(function () { 'use asm'; function inc(x) { x = x | 0; return "
                                   "x + 1 | 0; } return inc; })()(1)";
  EXPECT_THAT(record({"--at", "inc"}, {node, "asm.js"}).err, Not(HasSubstr("flag")));
  EXPECT_EQ(hits("inc asm.js:*"), "1\n");
}

TEST_P(InNode, CodeThatTakesOverALoopNeedsNoBreakpoint) {
  std::ofstream script(dir / "loops.js");
  for (int i = 0; i < 6; ++i) script << "(function spin() { for (let i = 0; i < 3e6; i++); })();\n";
  script.close();
  EXPECT_THAT(record({"--at", "spin"}, {node, "--no-concurrent-osr", "loops.js"}).err,
              Not(HasSubstr("warning")));
  EXPECT_EQ(hits("spin *"), "6\n");
}

TEST_P(InNode, TheCompilerIsUnchangedWithEveryFunctionPatched) {
  const std::string compiler = PACKAGE_DIR "/node_modules/typescript/lib/tsc.js";
  if (!std::filesystem::exists(compiler)) GTEST_SKIP() << "./dev test fetches TypeScript";
  std::ofstream(dir / "a.ts") << "enum E { a } class C<T> { f(x: T[]): number { return x; } }";
  for (const Words& flags : {Words{}, Words{"--stress-compaction", "--deopt-every-n-times=20000",
                                            "--stress-flush-code"}}) {
    Words command = {compiler,    "--lib",       "es5", "--skipLibCheck", "--typeRoots", ".",
                     "--outFile", "/dev/stdout", "a.ts"};
    command.insert(command.begin(), flags.begin(), flags.end());
    command.insert(command.begin(), node);
    const CommandResult run = record({"--at", "* *tsc.js:*", "--counts-only"}, command);
    EXPECT_THAT(run.out, AllOf(HasSubstr("error TS2322"), HasSubstr("C.prototype.f = function")));
    EXPECT_THAT(run.err, Not(HasSubstr("warning")));
    EXPECT_EQ(rows("select count(*) > 1000 from probe_site where hits > 0"), "1\n");
  }
}

TEST_P(InNode, AnOffsetFromTheReportGetsABreakpoint) {
  std::ofstream(dir / "hot.js") << R"(
    function hot(x) { return Math.imul(x, 0x12345) ^ 7; }
    %PrepareFunctionForOptimization(hot); hot(1); hot(2); %OptimizeFunctionOnNextCall(hot); hot(3);
    %NeverOptimizeFunction(run);
    function run(calls) { for (let i = 0; i < calls; i++) hot(i); }
    run(+process.argv[2]);)";
  jitprobe({"record", "--sample", "--", node, "--allow-natives-syntax", "hot.js", "3e7"});
  const CommandResult found = shell(R"("$0" report trace.jpt --code 'hot *turbofan]' |
               sed -n 's/.*\(+0x[0-9a-f]*\).*imul e\?[a-z0-9]*, \([a-z0-9]*\), 0x12345.*/\1 \2/p')");
  Words options;
  std::istringstream lines(found.out);
  for (std::string offset, reg; lines >> offset >> reg;) {
    options.insert(options.end(), {"--at", "hot [turbofan]" + offset, "--capture", reg});
  }
  const CommandResult run = record(options, {node, "--allow-natives-syntax", "hot.js", "1000"});
  EXPECT_EQ(rows("select count(*), sum(int_value) from probe_value"), "1001,499503\n");
  EXPECT_EQ(hits("hot hot.js:* [[]turbofan]+0x*"), "1001\n");
  EXPECT_THAT(run.err, Not(HasSubstr("warning")));
}

TEST_P(InNode, WasmValuesArriveFromEachTier) {
  for (const std::string tier : {"--liftoff", "--no-wasm-dynamic-tiering"}) {
    const CommandResult run =
        record({"--wasm-functions", "m*", "--capture", "args,results,global0"},
               {node, tier, kValues, "values.wasm", "20000"});
    EXPECT_THAT(run.err, Not(HasSubstr("warning")));
    EXPECT_EQ(
        rows("select name, total(coalesce(int_value, real_value)) / count(*) from probe_value "
             "group by name order by length(name), name"),
        "arg0,9999.5\narg1,-2.0\narg2,0.5\narg3,1.25\narg4,0.5\narg5,5.0\narg6,6.0\narg7,7.0\n"
        "arg8,1099511627776.0\narg9,9.0\narg10,10.0\narg11,11.0\narg12,12.0\narg13,13.5\n"
        "arg14,14.0\nglobal0,-7.0\nresult0,4999.0\nresult1,7.625\n");
  }
}

TEST_P(InNode, MemoryOutOfBoundsIsUnreadable) {
  record({"--wasm-functions", "peek", "--capture", "i32[arg0],f32[arg0+4],u8[arg0-9]"},
         {node, kValues, "values.wasm", "0"});
  EXPECT_THAT(printed(),
              AllOf(HasSubstr("i32[arg0]@0x8:<0xfffffffe -2> f32[arg0+4]@0xc:<0x3fc00000 1.5> "
                              "u8[arg0-9]@0xffffffffffffffff:<unreadable>"),
                    HasSubstr("i32[arg0]@0xfffc:<0x00000000 0> f32[arg0+4]@0x10000:<unreadable>"),
                    HasSubstr("i32[arg0]@0xfffd:<unreadable>"),
                    HasSubstr("i32[arg0]@0xffffffff:<unreadable>")));
}

TEST_P(InNode, LoopsPlacesTailCallsAndWorkersHaveValues) {
  ASSERT_EQ(shell("\"$0\" wasm instrument values.wasm -o out.wasm --functions sum --functions tail "
                  "--loops --at sum=7 --capture local1,arg0,results")
                .status,
            0);
  record({}, {node, kValues, "out.wasm", "0"});
  EXPECT_EQ(count_and_sum("loop sum*", "local1"), "5,10\n");
  EXPECT_EQ(count_and_sum("*exit sum", "result0"), "2,9\n");
  EXPECT_THAT(printed(), AllOf(ContainsRegex("enter tail +arg0:<0x3 3>\n.*exit tail\n"),
                               ContainsRegex("0x7 +local1:<0x0 0> arg0:<0x2 2>")));
}

TEST_P(InNode, ModulesAreInstrumentedHoweverTheyAreLoaded) {
  std::ofstream(dir / "load.mjs") << R"js(
    import { readFileSync } from "node:fs";
    import vm from "node:vm";
    const bytes = readFileSync("values.wasm");
    const response = () => new Response(bytes, { headers: { "content-type": "application/wasm" } });
    const modules = [
      new WebAssembly.Module(new Uint8Array(bytes).buffer),
      await WebAssembly.compile(bytes),
      await WebAssembly.compileStreaming(Promise.resolve(response())),
      (await WebAssembly.instantiate(bytes)).module,
      (await WebAssembly.instantiateStreaming(response())).module,
    ];
    for (const each of modules) {
      console.log(new WebAssembly.Instance(each).exports.sum(1), WebAssembly.Module.exports(each).length);
      console.log(Object.keys(new WebAssembly.Instance(each).exports));
    }
    vm.runInNewContext("new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.sum(1)", { bytes });
    await WebAssembly.compile(bytes.subarray(0, 50)).catch((error) => console.log(error.message));
    await WebAssembly.compileStreaming(new Response(bytes)).catch((error) => console.log(error.name));)js";
  const CommandResult run =
      record({"--wasm-functions", "sum", "--counts-only"}, {node, "load.mjs"});
  EXPECT_EQ(hits("sum"), "6\n");
  EXPECT_THAT(run.err, Not(HasSubstr("warning")));
  EXPECT_THAT(record({"--wasm-functions", "smu"}, {node, "load.mjs"}).err,
              HasSubstr("no function that matches --wasm-functions was called"));
  record({"--wasm-functions", "sum", "--capture", "local9"}, {node, "load.mjs"});
  EXPECT_EQ(hits("*enter sum"), "6\n");
  shell("\"$0\" wasm instrument values.wasm -o values.wasm --functions peek");
  jitprobe({"record", "--wasm-functions", "sum", "--", node, "load.mjs"});
  EXPECT_THAT(jitprobe({"print", "trace.jpt"}).err, HasSubstr("could not be instrumented"));
}

INSTANTIATE_TEST_SUITE_P(Each, InNode, testing::Values(20, 22, 24, 26),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace jitprobe::test
