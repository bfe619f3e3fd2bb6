#include <fmt/core.h>
#include <gmock/gmock.h>
#include <jitprobe/wasm_markers.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "tests/support/command.h"
#include "tests/support/temp_dir.h"
#include "wasm_markers/module_marks.h"
#include "wasm_markers/trace_inst.h"

namespace jitprobe::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Ids of every size, the extremes first. Every third marker has a name.
std::vector<Marker> some_markers(size_t count) {
  std::mt19937 random(count);
  std::vector<Marker> markers = {{0xffff'ffff, "größte"}, {0}, {0x8000'0000}, {0x1001}};
  markers.resize(count);
  for (size_t i = 4; i < count; ++i) {
    markers[i].id = static_cast<uint32_t>(random() >> (random() % 32));
    if (i % 3 == 0) markers[i] = {static_cast<uint32_t>(i << 12), fmt::format("M{}", i)};
  }
  return markers;
}

/// What follows `prefix` in each line that holds it, up to `size` characters.
std::vector<std::string> after_each(const std::string& text, std::string_view prefix, size_t size) {
  std::vector<std::string> found;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const size_t at = line.find(prefix);
    if (at != std::string::npos) found.push_back(line.substr(at + prefix.size(), size));
  }
  return found;
}

class MarkerModule : public testing::TestWithParam<size_t> {
 protected:
  MarkerModule() { write_bytes(dir / "m.wasm", std::string(module.begin(), module.end())); }

  TempDir dir;
  std::vector<Marker> markers = some_markers(GetParam());
  std::vector<uint8_t> module = make_marker_module(markers);
};

TEST_P(MarkerModule, WabtReadsTheIdsBack) {
  // wabt 1.0.32 mistakes a function's index for a count, and stops unless that many bytes are left
  // in the section. So it gets a copy of the section with zeros behind it.
  const std::vector<wasm::Section> sections = wasm::read_sections(module);
  if (const auto* marks =
          find_section(sections, wasm::SectionId::custom, wasm::kTraceInstSection)) {
    const wasm::Bytes content = marks->content.rest();
    std::vector<uint8_t> padded(content.begin(), content.end());
    padded.resize(padded.size() + markers.size());
    const auto section = wasm::custom_section(wasm::kTraceInstSection, padded);
    std::string bytes(module.begin(), module.end());
    bytes.replace(marks->offset, marks[1].offset - marks->offset,
                  std::string(section.begin(), section.end()));
    write_bytes(dir / "m.wasm", bytes);
  }
  std::vector<std::string> expected(markers.size());
  std::ranges::transform(markers, expected.begin(), [](const Marker& marker) {
    return fmt::format("{:08x}", __builtin_bswap32(marker.id)).insert(4, " ");
  });
  const CommandResult dump = run_command({"wasm-objdump", "-x", "m.wasm"}, dir.path());
  EXPECT_THAT(dump.out, HasSubstr("file format wasm"));
  EXPECT_EQ(after_each(dump.out, "- 0000000: ", 9), expected);
}

TEST_P(MarkerModule, WabtWritesTheSameBytes) {
  std::string text = "(module\n";
  for (size_t i = 0; i < markers.size(); ++i) {
    const auto& [id, name] = markers[i];
    text += fmt::format(R"((func (export "f{}") )", i);
    if (!name.empty()) text += fmt::format(R"((export "{}") )", name);
    text += fmt::format(R"((@metadata.code.trace_inst "\{:02x}\{:02x}\{:02x}\{:02x}") nop))",
                        id & 0xff, (id >> 8) & 0xff, (id >> 16) & 0xff, id >> 24);
  }
  write_bytes(dir / "wabt.wat", text + ")");
  const CommandResult made = run_command(
      {"wat2wasm", "--enable-annotations", "--enable-code-metadata", "wabt.wat"}, dir.path());
  ASSERT_EQ(made.status, 0) << made.err;
  EXPECT_TRUE(read_bytes(dir / "wabt.wasm") == read_bytes(dir / "m.wasm"));
}

TEST_P(MarkerModule, V8CompilesEachToAnSscMarkWithItsId) {
  write_bytes(dir / "call.js", R"(
    const compiled = new WebAssembly.Module(require("fs").readFileSync("m.wasm"));
    const { exports: markers } = new WebAssembly.Instance(compiled);
    for (let i = 0; `f${i}` in markers; i++) markers[`f${i}`]();)");
  const CommandResult run = run_command(
      {"node", "--experimental-wasm-instruction-tracing", "--print-wasm-code", "call.js"},
      dir.path());
  ASSERT_EQ(run.status, 0) << run.err;

  const std::vector<std::string> operands = after_each(run.out, "movl rbx,", 10);
  ASSERT_EQ(operands.size(), markers.size());
  for (size_t i = 0; i < markers.size(); ++i) {
    ASSERT_EQ(operands[i], markers[i].id == 0 ? "(nil)" : fmt::format("{:#x}", markers[i].id));
  }
  EXPECT_EQ(after_each(run.out, "sscmark", 0).size(), markers.size());
}

TEST_P(MarkerModule, NamesAreReadBack) {
  std::erase_if(markers, [](const Marker& marker) { return marker.name.empty(); });
  const std::vector<wasm::NamedMarker> named = wasm::read_named_markers(module);
  ASSERT_EQ(named.size(), markers.size());
  for (size_t i = 0; i < named.size(); ++i) {
    EXPECT_EQ(named[i].id, markers[i].id);
    EXPECT_EQ(named[i].name, markers[i].name);
  }
}

INSTANTIATE_TEST_SUITE_P(Counts, MarkerModule, testing::Values(0, 1, 127, 128, 10'000),
                         testing::PrintToStringParamName());

TEST(ParseMarker, ReadsIdsAsPeopleWriteThem) {
  for (const char* text : {"43981", "0xabcd", "0XABCD", "0x0000aBcD", "043981", " 43981\r"}) {
    EXPECT_EQ(parse_marker(text).id, 0xabcdU) << text;
    EXPECT_EQ(parse_marker(text).name, "") << text;
  }
  EXPECT_EQ(parse_marker("4294967295").id, 0xffff'ffffU);
  EXPECT_EQ(parse_marker("\xef\xbb\xbfmy mark = 7").name, "my mark");
  EXPECT_EQ(parse_marker("a=b=7").name, "a=b");
}

TEST(ParseMarker, RefusesBadIds) {
  const auto refusal = [](std::string_view cause) {
    return ThrowsMessage<Exception>(HasSubstr(std::string(cause)));
  };
  for (const char* text : {"", "A", "A=", "0x", "-1", "+1", "1.5", "1,2", "12ab", "0x-1", "1 2"}) {
    EXPECT_THAT([&] { parse_marker(text); }, refusal("the id is not a number")) << text;
  }
  for (const char* text : {"4294967296", "A=0x100000000", "99999999999999999999999"}) {
    EXPECT_THAT([&] { parse_marker(text); }, refusal("more than 32 bits")) << text;
  }
  EXPECT_THAT([] { parse_marker("=1"); }, refusal("no name"));
}

TEST(MakeMarkerModule, RefusesWhatEnginesOrTracesCouldNotUse) {
  const std::vector<std::pair<std::vector<Marker>, std::string>> cases = {
      {{{1, "A"}, {2, "A"}}, "two markers are named 'A'"},
      {{{1, "A"}, {1, "B"}}, "'A' and 'B' both have the id 0x1"},
      {{{1, "f0"}}, "'f0' clashes"},
      {{{1, "a\xff"}}, "'a\\xff' is not printable"},
      {{{1, std::string("a\0b", 3)}}, "is not printable"},
      {{{1, std::string(1001, 'a')}}, "the limit is 1000"},
      {std::vector<Marker>(100'001), "need 100001 exports"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { make_marker_module(bad.first); },
                ThrowsMessage<Exception>(HasSubstr(bad.second)));
  }
}

TEST(TraceInst, DecodesWhatWasEncoded) {
  std::mt19937 random(1);
  const auto step = [&] { return static_cast<uint32_t>(1 + (random() >> (8 + random() % 24))); };
  for (int round = 0; round < 200; ++round) {
    std::vector<wasm::Mark> marks(random() % 100);
    wasm::Mark last{};
    for (wasm::Mark& mark : marks) {
      if (random() % 2 == 0) last = {.function = last.function + step()};
      last.offset += step();
      last.id = static_cast<uint32_t>(random());
      mark = last;
    }
    EXPECT_EQ(wasm::decode_marks(wasm::Reader(wasm::encode_marks(marks))), marks);
  }
}

TEST(TraceInst, RefusesWhatV8Drops) {
  const std::vector<std::pair<std::vector<uint8_t>, std::string>> cases = {
      {{2, 1, 0, 1, 0}, "at offset 0x3 is repeated or out of order"},
      {{1, 0, 2, 5, 1, 7, 4, 1, 7}, "at offset 0x6 is repeated or out of order"},
      {{0, 0}, "bytes follow the last mark"},
      {{1, 0, 1, 1, 4, 7}, "cut off"},
      {{0xff, 0xff, 0xff, 0xff, 0x7f}, "more than 32 bits"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { wasm::decode_marks(wasm::Reader(bad.first)); },
                ThrowsMessage<Exception>(HasSubstr(bad.second)));
  }
}

}  // namespace
}  // namespace jitprobe::test
