// The parts that name samples, each alone.
#include <fcntl.h>
#include <gmock/gmock.h>

#include <array>
#include <fstream>
#include <random>

#include "probes/range_map.h"
#include "recorder/symbols/code_file.h"
#include "recorder/symbols/elf_file.h"
#include "recorder/symbols/extent.h"
#include "tests/support/jitdump.h"
#include "tests/support/libelf_leak.h"
#include "tests/support/temp_dir.h"
#include "trace/model/samples.h"

namespace jitprobe::test {
namespace {

using namespace symbols;
using testing::ElementsAre;

class CodeFiles : public testing::Test {
 protected:
  int open_with(const std::string& bytes) const {
    write_bytes(dir / "file", bytes);
    return open((dir / "file").c_str(), O_RDONLY);
  }

  void append(const std::string& bytes) const {
    std::ofstream(dir / "file", std::ios::app) << bytes;
  }

  std::vector<std::string> read(CodeFile& file) {
    news.announcements.clear();
    file.read(99, news);
    std::vector<std::string> texts;
    texts.reserve(news.announcements.size());
    for (const auto& [time, pid, from, routine, is_patched] : news.announcements) {
      texts.push_back((std::ostringstream()
                       << time << std::hex << ' ' << from << '>' << routine.symbol.address << '+'
                       << routine.size << ' ' << routine.symbol.name)
                          .str());
    }
    return texts;
  }

  TempDir dir;
  CodeNews news;
};

TEST_F(CodeFiles, AMapIsReadAsItGrows) {
  PerfMap map(open_with("10 2 a b\r\n\n0x20\t0X3  c\n30 0 empty\n40 4 ha"));
  EXPECT_THAT(read(map), ElementsAre("99 0>10+2 a b", "99 0>20+3 c"));
  append("lf\n50 5\nzz 1 a\nffffffffffffffff 2 wraps\n1 ffffffffff huge\n");
  EXPECT_THAT(read(map), ElementsAre("99 0>40+4 half"));
  EXPECT_EQ(news.damaged, 4U);
  write_bytes(dir / "file", "60 6 anew\n");
  EXPECT_THAT(read(map), ElementsAre("99 0>60+6 anew"));
  write_bytes(dir / "file", "70 7 longer at once\n");
  EXPECT_THAT(read(map), ElementsAre("99 0>70+7 longer at once"));
}

TEST_F(CodeFiles, AMapWithoutLinesIsGivenUp) {
  PerfMap map(open_with(""));
  resize_file(dir / "file", uint64_t{1} << 36);
  EXPECT_THAT(read(map), ElementsAre());
  read(map);
  EXPECT_EQ(news.damaged, 1U);
}

TEST_F(CodeFiles, AJitdumpMeansTheSameWhereverItIsCut) {
  using namespace jitdump;
  const std::string bytes = header() + lines(0x10) + load(5, 0x10, "f", "ab") +
                            record(4, 0, "other") + move(6, 0x10, 0x20, 2);
  for (size_t cut = 0; cut < bytes.size(); ++cut) {
    const auto dump = std::make_shared<Jitdump>(open_with(bytes.substr(0, cut)));
    std::vector<std::string> all = read(*dump);
    append(bytes.substr(cut));
    std::ranges::copy(read(*dump), std::back_inserter(all));
    ASSERT_THAT(all, ElementsAre("5 0>10+2 f", "6 10>20+2 ")) << cut;
  }
  const auto dump = std::make_shared<Jitdump>(open_with(bytes));
  read(*dump);
  const Routine& routine = news.announcements[0].routine;
  EXPECT_EQ(read_at(dump->fd(), routine.bytes_at, routine.size), "ab");
  EXPECT_THAT(dump->lines_of(routine),
              ElementsAre(SourceLine{0, "a.c", 5}, SourceLine{1, "a.c", 6}));
  EXPECT_EQ(news.damaged, 0U);
}

TEST_F(CodeFiles, AJitdumpsDamageIsCounted) {
  using namespace jitdump;
  const std::string too_long = record(0, 0, bytes_of(7, 7, 1UL, 1UL, 9UL, 0UL) + "f" + '\0');
  for (const std::string& bytes : {std::string(50, 'x'), header() + std::string(50, '\0'),
                                   header() + too_long, header() + record(1, 0, "short")}) {
    news = {};
    EXPECT_THAT(read(*std::make_shared<Jitdump>(open_with(bytes))), ElementsAre());
    EXPECT_EQ(news.damaged, 1U);
  }
  EXPECT_THAT(read(*std::make_shared<Jitdump>(open_with(header(1) + load(5, 0x10, "f", "a")))),
              ElementsAre("99 0>10+1 f"));
}

TEST_F(CodeFiles, ADamagedElfFileIsCountedAndNamesWhatItCan) {
  const std::string sound = read_bytes("/bin/true");
  EXPECT_FALSE(ElfFile(open_with(sound), "true", format::CodeKind::engine).is_damaged());
  EXPECT_TRUE(
      ElfFile(open_with(sound.substr(0, 40)), "true", format::CodeKind::engine).is_damaged());
  EXPECT_TRUE(
      ElfFile(open_with(sound.substr(0, sound.size() - 1000)), "true", format::CodeKind::engine)
          .is_damaged());
  const test::LibelfMayLeak overlooked;
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string bytes = sound;
    for (int i = 0; i < 8; ++i) {
      const size_t near = random() % 2048;
      bytes[std::array{near, bytes.size() - 1 - near, random() % bytes.size()}[random() % 3]] =
          static_cast<char>(random());
    }
    ElfFile file(open_with(bytes), "true", format::CodeKind::engine);
    for (uint64_t offset = 0; offset < bytes.size(); offset += 997) {
      const std::optional<uint64_t> address = file.address_of(offset);
      if (!address) continue;
      const Routine& routine = file.routine_at(*address);
      ASSERT_LE(routine.symbol.address, *address);
      file.lines_of(routine);
      file.rule_at(*address, 6);
    }
  }
}

TEST(Extent, HoldsTheLoopsRoundAPlaceAndNoNeighbour) {
  const std::string code =
      "\x90\xc3"                   //  0: another function
      "\x90"                       //  2: the outer loop
      "\x90\x90\x75\xfc"           //  3: the inner one
      "\x74\x04\xeb\xf7"           //  7: on to 13, or back to 2
      "\xff\xff"                   // 11: padding
      "\xc3"                       // 13
      "\x90\xe9\xf0\xff\xff\xff";  // 14: another, which jumps to 4
  Disassembler x86(format::Architecture::x86_64);
  for (const uint32_t offset : {2, 4, 5, 7}) {
    const Extent extent = extent_around(x86, code, 0x1000, offset);
    EXPECT_EQ(std::pair(extent.start, extent.end), std::pair(2U, 14U)) << offset;
  }
  EXPECT_EQ(extent_around(x86, code, 0x1000, 14).start, 14U);
  EXPECT_EQ(extent_around(x86, code, 0x1000, 11).end, 12U);
}

TEST(RangeMap, AgreesWithAnArray) {
  std::mt19937 random(1);
  RangeMap<int> map;
  std::array<int, 64> plain{};
  for (int value = 1; value < 2000; ++value) {
    const auto [start, end] = std::minmax({random() % 65, random() % 65});
    map.overlay(start, end, value);
    std::fill(plain.begin() + start, plain.begin() + end, value);
    for (uint64_t address = 0; address < plain.size(); ++address) {
      ASSERT_EQ(map.find(address) != nullptr ? *map.find(address) : 0, plain[address]);
    }
  }
  map.overlay(0, 64, 1);
  map.replace(10, 20, 2);
  EXPECT_EQ(map.find(9), nullptr);
  EXPECT_EQ(map.gap_at(30), std::pair(uint64_t{20}, UINT64_MAX));
}

TEST(SampleBlocks, ComeBackAsTheyWere) {
  std::mt19937_64 random(1);
  const auto fields = [](const blocks::StoredSample& s) {
    return std::tie(s.monotonic_ns, s.period_ns, s.pid, s.tid, s.cpu, s.name, s.is_cut, s.registers,
                    s.stack);
  };
  blocks::SampleEncoder encoder;
  std::vector<blocks::StoredSample> samples(3000);
  for (uint64_t time = 0; blocks::StoredSample & sample : samples) {
    const auto few = [&] { return static_cast<uint32_t>(random() % 3); };
    sample = {time += random() % 1000,    few(),     few(), few(), few(),
              {static_cast<char>(few())}, few() == 0};
    for (uint32_t i = 8 * few(); i > 0; --i)
      sample.registers.push_back(random() >> (random() % 64));
    for (uint32_t i = 1 + (3 * few()); i > 0; --i) sample.stack.push_back({few() / 2, few() / 2});
    encoder.add(sample);
  }
  const std::string code(100'000, 'x');
  encoder.add_code(1, code, {});
  std::string bytes;
  size_t next = 0;
  for (const blocks::SampleBlock& block : encoder.take_blocks()) {
    blocks::SampleDecoder decoder(std::as_bytes(std::span(block.content)));
    for (blocks::SampleEntry entry{}; (entry = decoder.next()) != blocks::SampleEntry::end;) {
      if (entry == blocks::SampleEntry::bytes) bytes += decoder.bytes;
      if (entry != blocks::SampleEntry::sample) continue;
      ASSERT_TRUE(fields(*decoder.sample) == fields(samples.at(next++))) << next;
    }
  }
  EXPECT_EQ(next, samples.size());
  EXPECT_EQ(bytes, code);
}

TEST(SymbolNames, AreTakenApart) {
  for (const auto& [name, parts] : std::vector<std::pair<std::string, std::string>>{
           {"JS:*f /a.js:1:2", "generated f /a.js:1:2 [turbofan]"},
           {"JS:o+'f a.js:1:2", "generated f a.js:1:2 [maglev]"},
           {"LazyCompile:^open a.js:1", "generated open a.js:1 [baseline]"},
           {"Eval:~ a.js:1:1", "generated (anonymous) a.js:1:1 [interpreted]"},
           {"JS:my-function-12-liftoff", "generated my-function [liftoff]"},
           {"Builtin:Add", "engine Builtin:Add"},
           {"$lists:foldl/3", "generated lists:foldl/3"},
           {"probe:count", "probe probe:count"},
           {"*mine", "generated *mine"}}) {
    const trace::Symbol symbol = trace::symbol_named(name, format::CodeKind::generated);
    EXPECT_EQ(std::string(trace::name_of(symbol.kind)) + " " + name_with_tier(symbol), parts);
  }
}

}  // namespace
}  // namespace jitprobe::test
