// Listings of code that LLVM has assembled.
#include "printer/listing.h"

#include <gmock/gmock.h>

#include <random>

#include "tests/support/command.h"
#include "tests/support/temp_dir.h"

namespace jitprobe {
namespace {

using format::Architecture;
using Lines = std::vector<std::string>;
using testing::ElementsAre;

constexpr uint64_t kAddress = 0x7f12'3456'0000;

class Listing : public testing::Test {
 protected:
  void SetUp() override {
    if (test::run_command({"sh", "-c", "command -v llvm-mc-19"}).status != 0) {
      GTEST_SKIP() << "llvm-mc-19 is not installed";
    }
  }

  std::string assemble(Architecture architecture, const Lines& lines) const {
    const bool is_x86 = architecture == Architecture::x86_64;
    std::string source = is_x86 ? ".intel_syntax noprefix\nstart:\n" : "start:\n";
    for (std::string line : lines) {
      if (const size_t at = line.find(" +0x"); at != std::string::npos)
        line.insert(at + 1, "start");
      source += line + "\n";
    }
    test::write_bytes(dir / "code.s", source);
    const test::CommandResult result =
        test::run_command({"sh", "-c",
                           "llvm-mc-19 -triple=$0 -filetype=obj code.s -o code.o && "
                           "llvm-objcopy-19 -O binary -j .text code.o -",
                           is_x86 ? "x86_64" : "aarch64"},
                          dir.path());
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  }

  Lines round_trip(Architecture architecture, const Lines& source,
                   const std::vector<ProbeExtent>& probes = {}) {
    Lines texts;
    blocks.clear();
    for (const ListingLine& line :
         list_code(architecture, assemble(architecture, source), kAddress, probes)) {
      texts.push_back(line.kind == LineKind::probe ? "probe" : line.text);
      blocks.push_back(line.block);
    }
    return texts;
  }

  test::TempDir dir;
  std::vector<uint32_t> blocks;
};

TEST_F(Listing, GivesBackTheSourceOnX86) {
  const Lines source = {"xor eax, eax",
                        "add rax, qword ptr [rdi + rsi*8 + 0x10]",
                        "dec rsi",
                        "jne +0x2",
                        "vaddps ymm0, ymm1, ymm2",
                        "ret"};
  EXPECT_EQ(round_trip(Architecture::x86_64, source), source);
  EXPECT_THAT(blocks, ElementsAre(0, 1, 1, 1, 2, 2));
}

TEST_F(Listing, GivesBackTheSourceOnAArch64) {
  const Lines source = {"mov x2, x0",
                        "ldr x3, [x2], #8",
                        "tbnz w3, #1, +0x4",
                        "cbz x1, +0x14",
                        "b.ne +0x4",
                        "bl +0x0",
                        "ret",
                        "nop"};
  EXPECT_EQ(round_trip(Architecture::aarch64, source), source);
  EXPECT_THAT(blocks, ElementsAre(1, 2, 2, 3, 4, 5, 5, 6));
}

TEST_F(Listing, ResumesAtAProbeOrATarget) {
  EXPECT_THAT(round_trip(Architecture::x86_64,
                         {"tilerelease", "nop", "rdpid rax", "inc eax", "tilerelease", "nop"},
                         {{5, 1}, {17, 1}}),
              ElementsAre(".byte 0xc4, 0xe2, 0x78, 0x49, 0xc0", "probe",
                          ".byte 0xf3, 0x0f, 0xc7, 0xf8, 0xff, 0xc0, 0xc4, 0xe2",
                          ".byte 0x78, 0x49, 0xc0", "probe"));
  EXPECT_THAT(round_trip(Architecture::x86_64, {".byte 6", "inc eax", "nop", "jmp +0x1"}, {{3, 1}}),
              ElementsAre(".byte 0x06", "inc eax", "probe", "jmp +0x1"));
  EXPECT_THAT(round_trip(Architecture::aarch64, {".word 0xffffffff", "ret"}),
              ElementsAre(".byte 0xff, 0xff, 0xff, 0xff", "ret"));
}

TEST(AnyBytes, AreCoveredOnceAndInOrder) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string bytes(100 + seed, 0);
    for (char& byte : bytes) byte = static_cast<char>(random());
    std::vector<ProbeExtent> probes(seed % 5);
    for (ProbeExtent& probe : probes) probe = {static_cast<uint32_t>(random() % 90), seed % 9};
    uint32_t next = 0;
    for (const ListingLine& line :
         list_code(static_cast<Architecture>(seed % 3), bytes, kAddress, probes)) {
      ASSERT_EQ(line.offset, next);
      next += line.size;
    }
    EXPECT_EQ(next, bytes.size());
  }
}

}  // namespace
}  // namespace jitprobe
