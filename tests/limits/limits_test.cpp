// The limits of docs/limits.md. Input just past one is refused, under a cap on memory and CPU time.
#include <gmock/gmock.h>
#include <jitprobe/probe.h>
#include <sys/resource.h>

#include <iostream>

#include "tests/cli/cli_test.h"
#include "tests/openharmony/small_files.h"
#include "tests/perfetto/packet_writer.h"
#include "tests/support/trace_builder.h"
#include "tests/wasm_markers/module_builder.h"

namespace jitprobe::test {
namespace {

using std::string;
using testing::HasSubstr;

constexpr size_t kMebibyte = size_t{1} << 20;
constexpr int kCpuSeconds = 20;
constexpr size_t kUsualMebibytes = 800;
constexpr size_t kReportRows = 524'288;

string repeated(const string& text, size_t times) {
  string all;
  for (; times > 0; --times) all += text;
  return all;
}

class Limits : public CliTest {
 protected:
  /// What the script says on stderr.
  string capped(const string& script, int status = 1, size_t mebibytes = kUsualMebibytes) const {
    const CommandResult result =
        shell("ulimit -v " + std::to_string(mebibytes << 10) + "; ulimit -t " +
              std::to_string(kCpuSeconds) + "; " + script);
    EXPECT_EQ(result.status, status) << result.err;
    return result.err;
  }

  /// The zeros that follow take no room on the disk.
  void write(const string& bytes, size_t zeros = 0) const {
    write_bytes(dir / "in", bytes);
    std::filesystem::resize_file(dir / "in", bytes.size() + zeros);
  }

  string refusal(const string& trace, size_t zeros = 0) const {
    write(trace, zeros);
    return capped("$0 report in");
  }

  string warning(const string& trace) const {
    write(trace);
    return capped("$0 report in", 0);
  }

  string module_refusal(const string& module, size_t zeros = 0) const {
    write(module, zeros);
    return capped("$0 wasm inspect in");
  }
};

[[noreturn]] void check_under_caps(const Probe& probe) {
  const rlimit memory = {kUsualMebibytes * kMebibyte, kUsualMebibytes * kMebibyte};
  const rlimit time = {kCpuSeconds, kCpuSeconds};
  if (setrlimit(RLIMIT_AS, &memory) != 0 || setrlimit(RLIMIT_CPU, &time) != 0) _exit(2);
  try {
    check_probe(probe);
  } catch (const Exception& refusal) {
    std::cerr << refusal.what();
    _exit(1);
  }
  _exit(0);
}

TEST_F(Limits, OfAProbe) {
  const auto expect_refusal = [](const Probe& probe, const char* cause) {
    EXPECT_EXIT(check_under_caps(probe), testing::ExitedWithCode(1), cause);
  };
  const Item memory = {.kind = ItemKind::memory, .size = 65'001 - sizeof(MemoryHeader)};
  expect_refusal({.items = {memory}}, "at most 65000 bytes");
  expect_refusal({.items = std::vector(1001, Item{.text = "a"})}, "at most 1000 items");
  expect_refusal({.items = {Item{.text = string(kMebibyte + 1, 'a')}}}, "1048576 bytes of text");
  expect_refusal({.name = string(kMebibyte + 1, 'a')}, "name has at most 1 MiB");
}

TEST_F(Limits, OfASiteInATrace) {
  SiteDefinition overlapping = rax_site(1, "a");
  overlapping.fields.edit().push_back(overlapping.fields[0]);
  const SiteDefinition crowded = {.id = 1, .fields = std::vector<Field>(1001)};
  const SiteDefinition large = {.id = 1, .value_bytes = 65'001};
  for (const SiteDefinition& site : {overlapping, crowded, large}) {
    TraceBuilder trace;
    trace.define({site});
    EXPECT_THAT(warning(trace.bytes()), HasSubstr("1 damaged definition"));
  }
}

TEST_F(Limits, OfWrappers) {
  using namespace packets;
  string packed = interned_trace();
  for (int i = 0; i < 4; ++i) packed = deflated(packed, kGzip);
  EXPECT_EQ(warning(packed), "");
  EXPECT_THAT(refusal(deflated(packed, kGzip)), HasSubstr("packed more than 4 times"));

  const string bomb = deflated(interned_trace() + "\n" + varint(250 * kMebibyte), kGzip) +
                      repeated(deflated(string(kMebibyte, 0), kGzip), 130);
  EXPECT_THAT(refusal(deflated(bomb, kGzip)), HasSubstr("unpacks to more than 128 MiB"));

  write(deflated("[", kGzip) +
        repeated(deflated(repeated(R"({"ph":"i","ts":1},)", 50'000), kGzip), 400));
  EXPECT_THAT(capped("$0 report in", 1, 300), HasSubstr("more memory than 64 MiB"));
}

TEST_F(Limits, OfJson) {
  const auto nested = [](size_t depth) {
    return R"([{"ph":"i","ts":1,"args":)" + string(depth - 1, '[') + string(depth - 1, ']') + "}]";
  };
  EXPECT_EQ(warning(nested(256)), "");
  EXPECT_THAT(refusal(nested(257)), HasSubstr("nests over 256"));
  EXPECT_THAT(refusal(R"([{"a":")", 64 * kMebibyte - 5), HasSubstr("over 64 MiB"));
  EXPECT_THAT(
      refusal(R"([{"args":{")" + string(1000, 'k') + "\":[0" + repeated(",0", 200) + "]}}]"),
      HasSubstr("over 128 times its size"));
}

TEST_F(Limits, OfPerfetto) {
  using namespace packets;
  EXPECT_THAT(refusal(interned_trace() + "\n" + varint(256 * kMebibyte + 1) + number(10, 1)),
              HasSubstr("more than 256 MiB"));
  const auto with_argument = [](const string& argument) {
    return event(1, number(9, 3) + field(4, argument));
  };
  string nested = number(4, 1);
  for (int depth = 1; depth < 128; ++depth) nested = field(12, nested);
  EXPECT_EQ(warning(with_argument(nested)), "");
  EXPECT_THAT(refusal(with_argument(field(12, nested))), HasSubstr("nested more than 128"));
  EXPECT_THAT(refusal(with_argument(field(10, string(4097 - strlen("debug."), 'k')))),
              HasSubstr("exceeds 4096 bytes"));
}

TEST_F(Limits, OfSystrace) {
  EXPECT_THAT(refusal("# tracer: nop\n", 16 * kMebibyte + 1), HasSubstr("limit of 16 MiB"));
}

TEST_F(Limits, OfRawtrace) {
  using namespace rawtrace;
  const auto with = [](Segment type, const string& text) {
    return file_header() + segment(type, text);
  };
  EXPECT_THAT(
      refusal(file_header() + number(names, 4) + number(64 * kMebibyte + 1, 4), 64 * kMebibyte + 1),
      HasSubstr("limit of 64 MiB"));
  EXPECT_THAT(refusal(with(formats, repeated(field_lines(8, {{"int a", 4}}), 257))),
              HasSubstr("256 fields"));
  EXPECT_THAT(refusal(with(page_format, field_lines(16, {{"char data", kMebibyte - 15}}))),
              HasSubstr("1024 KiB"));
  const string long_field =
      rawtrace::format("e", 9, {{"int " + string(16 * kMebibyte + 1, 'a'), 4}});
  EXPECT_THAT(refusal(with(formats, long_field) +
                      segment(pages, linux_page(1, linux_record(0, event(9, 1, "four"))))),
              HasSubstr("limit of 16 MiB"));
}

TEST_F(Limits, OfHtrace) {
  using namespace rawtrace;
  EXPECT_THAT(refusal(rawtrace::section("") + number(256 * kMebibyte + 1, 4), 256 * kMebibyte + 1),
              HasSubstr("limit of 256 MiB"));
  const string wide = htrace_event(1, 999, repeated(field(1, 5), 4097));
  EXPECT_THAT(warning(rawtrace::section(record("ftrace-plugin", field(2, wide)))),
              HasSubstr("1 damaged event"));
}

TEST_F(Limits, OfAPipeThatIsKept) {
  write(rawtrace::file_header(), 2048 * kMebibyte - 11);
  EXPECT_THAT(capped("cat in | $0 report -", 1, 2048 + kUsualMebibytes),
              HasSubstr("limit of 2 GiB"));
}

// Each of these is under a megabyte, and stands for some gigabytes.
TEST_F(Limits, OfTextThatEventsRepeat) {
  constexpr size_t kUses = 20'000;
  const string text(200'000, 'a');
  string counters = R"([{"ph":"C","ts":1,"name":")" + text + R"(","args":{)";
  for (size_t i = 0; i < kUses; ++i) counters += '"' + std::to_string(i) + "\":1,";
  std::vector<string> traces = {
      counters + R"("z":1}}])",
      R"({"type":"fuchsia","events":[{"ph":"t","pid":1,"tid":2,"name":")" + text + "\"}" +
          repeated(R"(,{"ph":"k","ts":1,"cpu":0,"out":{"tid":2},"in":{"tid":2}})", kUses / 2) +
          "]}"};
  {
    using namespace packets;
    const auto interned = [](int table, const string& entry) {
      return packet(field(12, field(table, number(1, 1) + entry)));
    };
    const auto instant = [](const string& more) { return event(1, number(9, 3) + more); };
    traces.insert(
        traces.end(),
        {interned(1, field(2, text)) + instant(field(3, string(kUses, 1))),
         interned(2, field(2, text)) + repeated(instant(number(10, 1)), kUses),
         interned(29, field(2, text)) + instant(field(4, repeated(number(17, 1), kUses))),
         interned(4, repeated(number(4, 1), kUses)) + instant(repeated(number(34, 1), kUses)),
         instant(field(4, field(10, string(4000, 'k')) + repeated(number(4, 1), 400'000)))});
  }
  {
    using namespace rawtrace;
    const string page = linux_page(1, repeated(linux_record(0, marker(7, "E")), 100));
    traces.push_back(file_header() + segment(formats, linux_formats()) +
                     segment(names, "7 " + text) + segment(pages, repeated(page, 100)));
  }
  for (const string& trace : traces) EXPECT_THAT(refusal(trace), HasSubstr("repeat more text"));
}

TEST_F(Limits, LeaveRoomForALongSourceLocationOnEveryEvent) {
  using namespace packets;
  const string location = number(1, 1) + field(2, string(130, 'f')) + field(3, string(200, 'g'));
  EXPECT_EQ(warning(packet(field(12, field(4, location))) +
                    repeated(event(1, number(9, 3) + number(34, 1)), 70'000)),
            "");
}

TEST_F(Limits, OfTime) {
  using namespace packets;
  constexpr uint64_t kLimit = uint64_t{1} << 62;
  EXPECT_THAT(warning(event(kLimit - 1, number(9, 3)) + event(kLimit, number(9, 3))),
              HasSubstr("1 damaged event"));
  EXPECT_THAT(warning("a-1 [0] -4611686018.427387904: tracing_mark_write: I|1|a\n"),
              HasSubstr("1 damaged event"));
}

TEST_F(Limits, OfNamesInTheReport) {
  string trace = "[";
  for (size_t i = 0; i < kReportRows + 2; ++i) {
    trace += R"({"ph":"X","dur":1,"ts":)" + std::to_string(i);
    trace += R"(,"name":"n)" + std::to_string(i) + "\"},";
  }
  write(trace);
  EXPECT_THAT(capped("$0 report in --folded | grep other >&2", 0),
              HasSubstr("(all other names) 3000\n"));
}

TEST_F(Limits, OfStacksInTheReport) {
  write("[" + repeated(R"({"ph":"B","ts":1,"name":"f"},)", 1026) +
        repeated(R"({"ph":"E","ts":2},)", 1026));
  const string said = capped("$0 report in --folded >&2", 0);
  EXPECT_THAT(said, HasSubstr("the stacks of 2 slices were cut short"));
  EXPECT_THAT(said, HasSubstr(repeated("f;", 1023) + "f 1000\n"));
}

TEST_F(Limits, OfStepsInTheReport) {
  // From each of the first sites to each of the others and back.
  constexpr uint32_t kHalf = 512;
  TraceBuilder trace;
  std::vector<SiteDefinition> sites;
  for (uint32_t id = 1; id <= 2 * kHalf + 1; ++id) sites.push_back({.id = id});
  trace.define(sites);
  for (uint32_t from = 1; from <= kHalf; ++from) {
    BuiltChunk& thread = trace.events(from, 1000);
    for (uint32_t to = kHalf + 1; to <= 2 * kHalf; ++to) thread.hit(from, 1000).hit(to, 1000);
    thread.hit(from, 1000);
  }
  write(trace.bytes());
  EXPECT_THAT(capped("$0 report in >&2", 0), testing::Not(HasSubstr("table of steps")));
  trace.events(kHalf + 1, 2000).hit(1, 2000).hit(2 * kHalf + 1, 2000);
  write(trace.bytes());
  EXPECT_THAT(capped("$0 report in >&2", 0), HasSubstr("1 step found no room"));
}

TEST_F(Limits, OfAModule) {
  EXPECT_THAT(module_refusal(preamble(), 1024 * kMebibyte - 7), HasSubstr("1 GiB"));
  EXPECT_THAT(module_refusal(preamble() + repeated(section(0, sized("")), 100'001)),
              HasSubstr("100000 sections"));
  constexpr size_t kTooMany = 1'000'001;
  const string type = bytes({0x60, 0, 0});
  const auto list = [](uint8_t id, const string& entry) {
    return section(id, leb(kTooMany) + repeated(entry, kTooMany));
  };
  const string start = preamble() + section(1, leb(1) + type);
  for (const string& module : {preamble() + list(1, type), start + list(2, string(4, 0)),
                               start + list(3, bytes({0})), start + list(7, bytes({0, 2, 0})),
                               preamble() + section(1, leb(2) + bytes({0x4e}) + leb(kTooMany - 1) +
                                                           repeated(type, kTooMany))}) {
    EXPECT_THAT(module_refusal(module), HasSubstr("limit of 1000000 entries"));
  }
}

TEST_F(Limits, OfMarksAsCalls) {
  const auto body = [](const string& code) { return bytes({0}) + code + bytes({0x0b}); };
  write(ModuleParts{{body(string(7'654'321 - 2, 1))}}.build());
  EXPECT_THAT(capped("$0 wasm instrument in --functions '*' -o out"),
              HasSubstr("larger than engines accept"));
  const string loops = body(repeated(bytes({3, 0x40, 0x0b}), 100'000));
  std::vector bodies(100, loops);
  bodies.push_back(body(bytes({3, 0x40, 0x0b})));
  write(ModuleParts{bodies}.build());
  EXPECT_THAT(capped("$0 wasm instrument in --loops -o out", 1, 2048),
              HasSubstr("10000001 marks are more than a table holds"));
}

TEST_F(Limits, OfMarkers) {
  const string list = sized("jitprobe.marks") + bytes({1, 1}) + sized(string(1001, 'a'));
  EXPECT_THAT(module_refusal(preamble() + section(0, list)), HasSubstr("limit of 1000 bytes"));
  EXPECT_THAT(capped("$0 wasm markers -o out " + string(1001, 'a') + "=1", 2),
              HasSubstr("the limit is 1000"));
  EXPECT_THAT(capped("$0 wasm markers -o out $(seq 100001)", 2),
              HasSubstr("engines accept 100000"));
}

TEST_F(Limits, OfSql) {
  write(TraceBuilder().bytes());
  EXPECT_THAT(capped("head -c 67108865 /dev/zero | tr '\\0' ' ' | $0 query in"),
              HasSubstr("longer than 64 MiB"));
  EXPECT_THAT(capped("$0 query in 'select 1" + repeated("+1", 1000) + "'"),
              HasSubstr("maximum depth 1000"));
}

}  // namespace
}  // namespace jitprobe::test
