// Code that is registered and released, and addresses that are used again.
#include <gmock/gmock.h>
#include <jitprobe/probe.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

#include "tests/emitters/recorded.h"

namespace jitprobe::test {
namespace {

constexpr size_t kPage = 4096;

class CodeLifetime : public testing::Test {
 protected:
  ~CodeLifetime() override { munmap(page, kPage); }

  /// Writes a function of one probe, and returns its size.
  size_t write(size_t offset, Probe probe) {
    std::vector<uint8_t> bytes = emit_probe(std::move(probe));
    bytes.push_back(0xc3);  // ret
    std::ranges::copy(bytes, page + offset);
    return bytes.size();
  }

  void load(size_t offset, const std::string& name) {
    register_code(page + offset, write(offset, {.name = name}), name);
  }

  /// Its closure holds a share of `hits`.
  Probe counting() {
    return {.kind = ProbeKind::callback, .callback = [hits = hits](Context&) { ++*hits; }};
  }
  long closures() const { return hits.use_count() - 1; }

  void call(size_t offset) { reinterpret_cast<void (*)()>(page + offset)(); }

  uint8_t* page = static_cast<uint8_t*>(
      mmap(nullptr, kPage, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::shared_ptr<int> hits = std::make_shared<int>();
};

/// The names of the code that was at an address when each event happened.
std::vector<std::string> code_at(const LoadedTrace& trace, const void* address) {
  std::vector<std::string> names;
  for (const LoadedEvent& event : trace.events) {
    for (const LoadedCode& code : trace.code) {
      if (reinterpret_cast<uintptr_t>(address) - code.address < code.bytes.size() &&
          code.load_time <= event.time && event.time < code.release_time.value_or(INT64_MAX)) {
        names.push_back(code.name);
      }
    }
  }
  return names;
}

TEST_F(CodeLifetime, AnAddressResolvesByTime) {
  const LoadedTrace trace = record([&] {
    load(0, "released");
    call(0);
    release_code(page);
    load(0, "overwritten");
    call(0);
    load(0, "overlapped");
    call(0);
    load(8, "last");
    call(8);
    release_code(page + 8);
  });
  EXPECT_THAT(code_at(trace, page + 10),
              testing::ElementsAre("released", "overwritten", "overlapped", "last"));
  ASSERT_EQ(trace.events.size(), 4);
  EXPECT_EQ(trace.events[3].site->name, "last");
}

TEST_F(CodeLifetime, ReleaseAndReuseFreeClosures) {
  register_code(page, write(0, counting()), "first");
  register_code(page, write(0, counting()), "second");
  EXPECT_EQ(closures(), 1);
  call(0);
  release_code(page);
  release_code(page);
  EXPECT_EQ(closures(), 0);
  EXPECT_EQ(*hits, 1);
}

TEST_F(CodeLifetime, RegisteringTwiceKeepsTheProbes) {
  const size_t size = write(0, counting());
  register_code(page, size, "once");
  register_code(page, size, "twice");
  call(0);
  EXPECT_EQ(*hits, 1);
  release_code(page);
  EXPECT_EQ(closures(), 0);
}

TEST_F(CodeLifetime, APartialOverlapFreesTheSitesThatItOverwrites) {
  register_code(page, write(0, counting()), "old");
  register_code(page + 8, write(8, counting()), "new");
  EXPECT_EQ(closures(), 1);
  release_code(page + 8);
  EXPECT_EQ(closures(), 0);
}

TEST_F(CodeLifetime, APartialOverlapKeepsTheOtherSitesUntilTheirRelease) {
  write(0, counting());
  register_code(page, 100 + write(100, counting()), "old");
  register_code(page + 100, write(100, counting()), "new");
  call(0);
  EXPECT_EQ(*hits, 1);
  EXPECT_EQ(closures(), 2);
  release_code(page);
  call(100);
  EXPECT_EQ(*hits, 2);
  EXPECT_EQ(closures(), 1);
  release_code(page + 100);
  EXPECT_EQ(closures(), 0);
}

size_t resident_bytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * kPage;
}

TEST_F(CodeLifetime, MemoryStaysFlat) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
#endif
  const auto churn = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) {
      register_code(page, write(0, counting()), "churn");
      call(0);
      release_code(page);
    }
  };
  churn(2000);
  const size_t before = resident_bytes();
  churn(100'000);
  EXPECT_LT(resident_bytes(), before + 400'000);  // 4 bytes a round
  EXPECT_EQ(*hits, 102'000);
  EXPECT_EQ(closures(), 0);
}

}  // namespace
}  // namespace jitprobe::test
