// Switching sites on and off, in each kind of memory that JITs put their code in.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <jitprobe/asmjit.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <thread>

#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"
#include "tests/switching/architecture.h"

namespace jitprobe::test {
namespace {

using testing::ElementsAre;

constexpr size_t kPage = 4096;

enum class Home : uint8_t { read_execute, dual_mapping, all_rights, unregistered, far_away };

/// Returns its argument plus one. Its probes come first.
class Function {
 public:
  Function(Home home, const std::function<void(MacroAssembler&)>& emit)
      : bytes_(assemble_plus_one(emit)) {
    if (home == Home::dual_mapping) {
      const int fd = memfd_create("code", 0);
      EXPECT_EQ(ftruncate(fd, kPage), 0);
      EXPECT_EQ(write(fd, bytes_.data(), bytes_.size()), std::ssize(bytes_));
      memory_ = mmap(nullptr, kPage, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
      close(fd);
    } else {
      void* hint = home == Home::far_away ? reinterpret_cast<void*>(0x5000'0000'0000) : nullptr;
      memory_ = mmap(hint, kPage, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      std::memcpy(memory_, bytes_.data(), bytes_.size());
      mprotect(memory_, kPage, PROT_READ | PROT_EXEC | (home == Home::all_rights ? PROT_WRITE : 0));
    }
    __builtin___clear_cache(static_cast<char*>(memory_), static_cast<char*>(memory_) + kPage);
    if (home != Home::unregistered) register_code(memory_, bytes_.size(), "function");
  }
  ~Function() {
    release_code(memory_);
    munmap(memory_, kPage);
  }

  long operator()(long x) const { return reinterpret_cast<long (*)(long)>(memory_)(x); }
  void* memory() const { return memory_; }

  std::vector<std::string> mnemonics() const {
    return mnemonics_of({static_cast<const uint8_t*>(memory_), bytes_.size()});
  }

 private:
  std::vector<uint8_t> bytes_;
  void* memory_;
};

size_t writable_executable_mappings() {
  std::ifstream maps("/proc/self/maps");
  size_t count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find(" rwx") != line.npos ? 1 : 0;
  return count;
}

bool can_map_pages_twice() {
  void* page = mmap(nullptr, kPage, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  void* view = mremap(page, 0, kPage, MREMAP_MAYMOVE);
  munmap(page, kPage);
  return view != MAP_FAILED && munmap(view, kPage) == 0;
}

bool kernel_forces_writes() {
  static const char constant = 0;
  const int fd = open("/proc/self/mem", O_RDWR);
  const bool forces = pwrite(fd, &constant, 1, reinterpret_cast<off_t>(&constant)) == 1;
  close(fd);
  return forces;
}

class Switching : public testing::TestWithParam<Home> {
 protected:
  ~Switching() override { enable_probes("*"); }

  /// Ends the session, and returns each event as its name and value.
  std::vector<std::string> events() {
    session.reset();
    std::vector<std::string> all;
    for (const LoadedEvent& event : load_trace(folder / "t.jpt").events) {
      all.push_back(event.site->name +
                    (event.values.empty() ? "" : std::to_string(event.value("argument"))));
    }
    return all;
  }

  static Function one_site(const std::string& name) {
    return {GetParam(), [&](MacroAssembler& masm) { masm.snapshot(name, argument()); }};
  }

  TempDir folder;
  std::optional<Session> session{std::in_place, folder / "t.jpt"};
};

TEST_P(Switching, TheLastMatchingPatternDecides) {
  const Function f(GetParam(), [](MacroAssembler& masm) {
    for (const char* name : {"gc.mark", "gc.sweep", "a[0]"}) masm.snapshot(name, argument());
  });
  f(1);
  EXPECT_GE(disable_probes("gc.*"), 2U);
  f(2);
  enable_probes("*.sweep");
  disable_probes("a[0]");
  f(3);
  one_site("gc.later")(4);
  EXPECT_EQ(enable_probes("nothing"), 0U);
  enable_probes("*");
  f(5);
  EXPECT_THAT(events(), ElementsAre("gc.mark1", "gc.sweep1", "a[0]1", "a[0]2", "gc.sweep3",
                                    "gc.mark5", "gc.sweep5", "a[0]5"));
}

TEST_P(Switching, AnEndGoesWithItsBeginAndACallbackByItsName) {
  int calls = 0;
  const Function f(GetParam(), [&](MacroAssembler& masm) {
    masm.begin("outer");
    masm.begin("inner");
    masm.named("inner call").probe([&](Context&) { ++calls; });
    masm.end();
    masm.end();
  });
  disable_probes("inner*");
  f(0);
  EXPECT_EQ(calls, 0);
  EXPECT_THAT(events(), ElementsAre("outer", "outer"));
}

TEST_P(Switching, ASiteThatIsOffIsJumpedOverAndNothingBecomesWritable) {
  if (GetParam() == Home::unregistered) GTEST_SKIP() << "only registered code is rewritten";
  if (GetParam() == Home::dual_mapping && !can_map_pages_twice()) {
    GTEST_SKIP() << "QEMU refuses the mremap by which such code is rewritten";
  }
  const bool is_protected = GetParam() == Home::read_execute || GetParam() == Home::far_away;
  if (is_protected && !kernel_forces_writes()) GTEST_SKIP() << "such code is left as it is";
  const size_t before = writable_executable_mappings();
  const Function f = one_site("site");
  EXPECT_EQ(f.mnemonics(), mnemonics_with_a_site(true));
  disable_probes("site");
  EXPECT_EQ(f.mnemonics(), mnemonics_with_a_site(false));
  // QEMU may list the one that has all rights as a part of its neighbour.
  EXPECT_LE(writable_executable_mappings(), before + (GetParam() == Home::all_rights ? 1 : 0));
}

TEST_P(Switching, WorksWhileThreadsRunTheSite) {
  session.reset();
  std::atomic<long> calls = 0;
  std::atomic<long> turns = 0;
  const Function f(GetParam(), [&](MacroAssembler& masm) {
    masm.named("hot").probe([&](Context&) { ++calls; });
    masm.snapshot("hot", argument());
  });
  const auto run = [&](const std::stop_token& stop) {
    for (long i = 0; !stop.stop_requested(); ++i, ++turns) ASSERT_EQ(f(i), i + 1);
  };
  const std::jthread first(run);
  const std::jthread second(run);
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 100; ++i) {
      disable_probes("hot");
      enable_probes("hot");
    }
    for (const long seen = calls; calls == seen;) std::this_thread::yield();
    disable_probes("hot");
    const long seen = calls;
    for (const long turn = turns; turns < turn + 1000;) std::this_thread::yield();
    EXPECT_LE(calls, seen + 2);  // One hit may have been under way in each thread.
  }
}

TEST_P(Switching, EachSideOfAForkHasItsOwnSwitches) {
  const Function was_on = one_site("on");
  const Function was_off = one_site("off");
  disable_probes("off");
  const auto run = [&](long value) {
    was_on(value);
    was_off(value);
  };
  const auto flip = [] {
    disable_probes("on");
    enable_probes("off");
  };

  pid_t child = fork();
  if (child == 0) {
    flip();
    run(1);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  run(2);

  child = fork();
  if (child == 0) {
    raise(SIGSTOP);
    run(4);
    _exit(0);
  }
  waitpid(child, nullptr, WUNTRACED);
  flip();
  run(3);
  kill(child, SIGCONT);
  waitpid(child, nullptr, 0);
  EXPECT_THAT(events(), ElementsAre("off1", "on2", "off3", "on4"));
}

TEST_P(Switching, LeavesMemoryAloneThatWasFreedWithoutARelease) {
  const Function f = one_site("gone");
  munmap(f.memory(), kPage);
  disable_probes("gone");
  auto* data = static_cast<char*>(
      mmap(f.memory(), kPage, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
  std::memset(data, 'x', kPage);
  disable_probes("gone");
  enable_probes("gone");
  EXPECT_EQ(std::string(data, kPage), std::string(kPage, 'x'));
}

TEST_P(Switching, WorksWhileTheCodeCannotBeRead) {
  const Function f = one_site("hidden");
  const auto while_hidden = [&](auto change) {
    mprotect(f.memory(), kPage, PROT_NONE);
    change("hidden");
    mprotect(f.memory(), kPage, PROT_READ | PROT_EXEC);
  };
  f(1);
  while_hidden(disable_probes);
  f(2);
  while_hidden(enable_probes);
  f(3);
  EXPECT_THAT(events(), ElementsAre("hidden1", "hidden3"));
}

// If each name met each site or each earlier name, this would take hours.
TEST(ManyNames, AreEachSwitchedOnTheirOwn) {
  constexpr int kNames = 100'000;
  const auto name = [](int i) { return "block[pc=" + std::to_string(i) + "]"; };
  for (int i = 0; i < kNames; ++i) emit_probe({.name = name(i)});
  for (int i = 0; i < kNames; ++i) ASSERT_EQ(disable_probes(name(i)), 1);
  for (int i = 0; i < kNames; ++i) emit_probe({.name = name(i)});
  EXPECT_EQ(enable_probes("block?pc=9999*"), 22);
}

std::string home_name(const testing::TestParamInfo<Home>& home) {
  return std::array{"ReadExecute", "DualMapping", "AllRights", "Unregistered",
                    "FarAway"}[home.index];
}

INSTANTIATE_TEST_SUITE_P(Code, Switching,
                         testing::Values(Home::read_execute, Home::dual_mapping, Home::all_rights,
                                         Home::unregistered, Home::far_away),
                         home_name);

}  // namespace
}  // namespace jitprobe::test
