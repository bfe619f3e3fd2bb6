// A code cache's whole life: code is copied, moved, patched and flushed.
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <thread>

#include "tests/jit/adapter_test.h"

namespace jitprobe::test {
namespace {

using namespace testing;
using Counts = std::map<std::string, uint64_t>;

size_t resident_bytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

Probe count(std::string name, bool is_inline) {
  Probe probe{.kind = ProbeKind::count, .name = std::move(name)};
  if (is_inline) probe.clobbers = {FlagsRegister().reg, {.id = 1}, {.id = 2}};
  return probe;
}

class CodeCache : public Test {
 protected:
  static constexpr size_t kSlot = 64;

  CodeCache() { mprotect(at(0), memory_.bytes().size(), PROT_READ | PROT_WRITE | PROT_EXEC); }
  ~CodeCache() override {
    release_range(at(0), memory_.bytes().size());
    enable_probes("*");
  }

  uint8_t* at(size_t slot) const { return &memory_.bytes()[slot * kSlot]; }

  /// A function of one probe.
  void write(size_t slot, Probe probe) {
    std::memset(at(slot), 0, kSlot);
    std::ranges::copy(return_code(), std::ranges::copy(emit_probe(std::move(probe)), at(slot)).out);
  }

  void load(size_t slot, Probe probe) {
    write(slot, std::move(probe));
    register_code(at(slot), kSlot, "block");
  }

  void copy(size_t from, size_t to) { std::memcpy(at(to), at(from), kSlot); }

  void call(size_t slot, int times = 1) {
    __builtin___clear_cache(reinterpret_cast<char*>(at(slot)),
                            reinterpret_cast<char*>(at(slot + 1)));
    for (int i = 0; i < times; ++i) reinterpret_cast<void (*)()>(at(slot))();
  }

  /// Its closure holds a share of `calls`.
  Probe callback() {
    return {.kind = ProbeKind::callback, .callback = [calls = calls](Context&) { ++*calls; }};
  }
  long closures() const { return calls.use_count() - 1; }

  std::shared_ptr<int> calls = std::make_shared<int>();

 private:
  GuardedMemory memory_{100'000 * kSlot};
};

/// The code that each event's site stands in.
std::vector<LoadedCode> code_of_events(const LoadedTrace& trace) {
  std::vector<LoadedCode> found;
  for (const LoadedEvent& event : trace.events) {
    for (const LoadedCode& code : trace.code) {
      if (std::ranges::count(code.sites, event.site->id, &SitePlacement::site) > 0)
        found.push_back(code);
    }
  }
  return found;
}

TEST_F(CodeCache, ACopyWorksUntilItsOwnRelease) {
  load(0, callback());
  copy(0, 1);
  register_code(at(1), kSlot, "copy");
  call(0);
  release_code(at(0));
  call(1);
  EXPECT_EQ(*calls, 2);
  release_code(at(1));
  EXPECT_EQ(closures(), 0);
}

TEST_F(CodeCache, ACopyIsSwitchedWithItsOriginal) {
  load(0, callback());
  disable_probes("probe");
  copy(0, 1);
  register_code(at(1), kSlot, "copy");
  call(1);
  EXPECT_EQ(*calls, 0);
  enable_probes("probe");
  call(0);
  call(1);
  EXPECT_EQ(*calls, 2);
}

TEST_F(CodeCache, BytesWhoseSitesWereReleasedAreRefused) {
  for (const Probe& probe : {Probe{}, count("called", false), count("inline", true)}) {
    load(0, probe);
    release_code(at(0));
    load(1, probe);  // in the same slot of the table
    EXPECT_THAT(refusal_of([&] { register_code(at(0), kSlot, "stale"); }),
                StartsWith("can't register 'stale': the probe at offset 0 has been released"));
  }
}

TEST_F(CodeCache, HitsBelongToWhereTheCodeWasAtTheTime) {
  const LoadedTrace trace = record([&] {
    load(0, {.name = "s", .items = {PCRegister()}, .tag = 7});
    call(0);
    copy(0, 1);
    move_code(at(0), at(1));
    load(0, {.name = "other"});
    call(1);
  });
  const std::vector<LoadedCode> code = code_of_events(trace);
  ASSERT_EQ(code.size(), 2);
  for (size_t slot = 0; slot < 2; ++slot) {
    EXPECT_EQ(code[slot].address, reinterpret_cast<uintptr_t>(at(slot)));
    EXPECT_EQ(trace.events[slot].value("pc"), code[slot].address + jitprobe_site_size());
    EXPECT_EQ(trace.events[slot].site->tag, 7);
  }
  EXPECT_TRUE(code[0].release_time.has_value());
}

TEST_F(CodeCache, HitsBelongToTheBytesThatWereThereAtTheTime) {
  const LoadedTrace trace = record([&] {
    load(0, {.name = "s"});
    call(0);
    at(0)[kSlot - 1] = 'p';
    update_code(at(0) + kSlot - 1);
    call(0);
  });
  const std::vector<LoadedCode> code = code_of_events(trace);
  ASSERT_EQ(code.size(), 2);
  EXPECT_EQ(code[0].bytes.back(), 0);
  EXPECT_EQ(code[1].bytes.back(), 'p');
}

TEST_F(CodeCache, APatchOverASiteCanBeTakenBack) {
  load(0, callback());
  copy(0, 1);
  std::ranges::copy(return_code(), at(0));
  update_code(at(0));
  call(0);
  copy(1, 0);
  update_code(at(0));
  call(0);
  EXPECT_EQ(*calls, 1);
  release_code(at(0));
  EXPECT_EQ(closures(), 0);
}

TEST_F(CodeCache, CodeThatSlidesIsMovedFromItsFarEnd) {
  load(0, callback());
  load(1, callback());
  std::memmove(at(1), at(0), 2 * kSlot);
  EXPECT_THAT(refusal_of([&] { move_code(at(0), at(1)); }), EndsWith("move or release that first"));
  move_code(at(1), at(2));
  move_code(at(0), at(1));
  call(1);
  call(2);
  EXPECT_EQ(*calls, 2);
  EXPECT_EQ(closures(), 2);
}

TEST_F(CodeCache, OnlyRegisteredCodeIsMovedOrUpdated) {
  EXPECT_THAT(refusal_of([&] { move_code(at(0), at(1)); }), EndsWith("none is registered there"));
  EXPECT_THAT(refusal_of([&] { update_code(at(0)); }), EndsWith("none is registered there"));
}

TEST_F(CodeCache, AFlushFreesAllInItsRangeRegisteredOrNot) {
  for (const size_t slot : {0, 2, 4}) {
    load(slot, callback());
    write(slot + 1, callback());
  }
  release_range(at(2), 2 * kSlot);
  EXPECT_EQ(closures(), 4);
  for (const size_t slot : {0, 1, 4, 5}) call(slot);
  EXPECT_EQ(*calls, 4);
  release_range(at(0), 6 * kSlot);
  EXPECT_EQ(closures(), 0);
}

TEST_F(CodeCache, AHundredThousandSitesTakeLittleMemoryAndGiveItBack) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
#endif
  constexpr size_t kSites = 100'000;
  if (std::getenv("JITPROBE_CLOCK") != nullptr) GTEST_SKIP() << "once is enough";
  const auto fill_and_flush = [&] {
    for (size_t slot = 0; slot < kSites; ++slot)
      load(slot, {.items = {GeneralRegisters()}, .tag = slot});
    release_range(at(0), kSites * kSlot);
  };
  std::memset(at(0), 0, kSites * kSlot);
  const size_t before = resident_bytes();
  fill_and_flush();
  const size_t filled = resident_bytes();
  EXPECT_LT(filled, before + (200 * kSites));
  fill_and_flush();
  EXPECT_LT(resident_bytes(), filled + (10 * kSites));
}

/// The parameter says whether the counts are inline.
class Counting : public CodeCache, public WithParamInterface<bool> {
 protected:
  static Probe named(std::string name) { return count(std::move(name), GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(, Counting, Bool(),
                         [](const auto& form) { return form.param ? "Inline" : "Called"; });

TEST_P(Counting, IsExactOverThreads) {
  const LoadedTrace trace = record([&] {
    load(0, named("hits"));
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) thread = std::jthread([&] { call(0, 200'000); });
  });
  EXPECT_EQ(trace.counts, (Counts{{"hits", 600'000}}));
}

TEST_P(Counting, ACounterThatIsUsedAgainStartsAfresh) {
  Counts expected;
  const LoadedTrace trace = record([&] {
    for (int turn = 1; turn <= 600; ++turn) {
      load(0, named(std::to_string(turn)));
      call(0, turn);
      expected[std::to_string(turn)] = turn;
    }
  });
  EXPECT_EQ(trace.counts, expected);
}

TEST_P(Counting, LeavesOutHitsBeforeASessionAndWhileItIsOff) {
  load(0, named("hits"));
  for (int session = 0; session < 2; ++session) {
    call(0, 1000);
    const LoadedTrace trace = record([&] {
      call(0, 1);
      disable_probes("hits");
      call(0, 10);
      enable_probes("hits");
      call(0, 100);
      update_code(at(0));
      call(0, 2);
    });
    EXPECT_EQ(trace.counts, (Counts{{"hits", 103}}));
  }
}

TEST_P(Counting, EachSideOfAForkHasItsOwnSites) {
  const LoadedTrace trace = record([&] {
    load(0, named("inherited"));
    call(0, 1);
    const pid_t child = fork();
    call(0, child == 0 ? 10 : 100);
    release_code(at(0));
    load(0, named(child == 0 ? "child" : "parent"));
    call(0, child == 0 ? 3 : 4);
    if (child == 0) _exit(0);
    waitpid(child, nullptr, 0);
  });
  EXPECT_EQ(trace.counts, (Counts{{"inherited", 111}, {"child", 3}, {"parent", 4}}));
  EXPECT_THAT(trace.warnings, IsEmpty());
}

TEST_F(CodeCache, OnlyAPlainCountWithEnoughDeadIsInline) {
  EXPECT_LT(emit_probe(count("c", true)).size(), jitprobe_site_size());
  EXPECT_EQ(emit_probe(count("c", false)).size(), jitprobe_site_size());
  Probe sampled = count("c", true);
  sampled.every = 2;
  EXPECT_EQ(emit_probe(sampled).size(), jitprobe_site_size());
}

}  // namespace
}  // namespace jitprobe::test
