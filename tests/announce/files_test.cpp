// The files for perf and gdb, read here or by LLVM's tools.
#include <elf.h>
#include <fmt/format.h>

#include <chrono>
#include <cstring>
#include <sstream>

#include "tests/announce/announced.h"

namespace jitprobe::test {
namespace {

namespace fs = std::filesystem;
using namespace testing;

constexpr const char* kStub = "probe:probe";
constexpr fs::perms kOwnerOnly = fs::perms::owner_read | fs::perms::owner_write;
const std::string kMap = "/tmp/perf-$PPID.map";

template <typename T>
T number_at(const std::string& bytes, size_t offset) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

uint64_t monotonic_now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

class AnnouncedFiles : public Announced {
 protected:
  static Words names_in_map(int process) {
    Words names;
    std::istringstream lines(read_bytes(map_of(process)));
    for (std::string line; std::getline(lines, line);) {
      EXPECT_THAT(line, MatchesRegex("[0-9a-f]+ [0-9a-f]+ .+"));
      names.push_back(line.substr(line.find(' ', line.find(' ') + 1) + 1));
    }
    return names;
  }

  fs::path dump_of(int process) const {
    for (const auto& entry : fs::recursive_directory_iterator(dir.path())) {
      if (entry.path().filename() == fmt::format("jit-{}.dump", process)) return entry;
    }
    return {};
  }

  Words records_in_dump(int process) const {
    const std::string dump = read_bytes(dump_of(process));
    Words records;
    for (size_t at = number_at<uint32_t>(dump, 8); at < dump.size(); at += records.back().size()) {
      const auto size = number_at<uint32_t>(dump, at + 4);
      if (size < 16 || at + size > dump.size()) throw std::runtime_error("a record is cut off");
      records.push_back(dump.substr(at, size));
    }
    return records;
  }

  Words names_in_dump(int process) const {
    Words names;
    for (const std::string& record : records_in_dump(process)) {
      if (number_at<uint32_t>(record, 0) != 0) continue;
      EXPECT_EQ(number_at<int>(record, 16), process);
      EXPECT_EQ(number_at<uint64_t>(record, 48), names.size());
      names.emplace_back(&record.at(56));
      EXPECT_EQ(record.size(), 56 + names.back().size() + 1 + number_at<uint64_t>(record, 40));
    }
    return names;
  }

  void expect_names(int process, const Matcher<Words>& names) const {
    EXPECT_THAT(names_in_map(process), names);
    EXPECT_THAT(names_in_dump(process), names);
  }
};

TEST_F(AnnouncedFiles, AreNotWrittenUnlessAskedFor) {
  take_steps("", {"shell=rm -f " + kMap, "make=f", "run"});
  EXPECT_FALSE(exists(map_of(pid)));
  EXPECT_THAT(dir.file_names(), IsEmpty());
}

TEST_F(AnnouncedFiles, NameCodeAndStubsForTheirOwnerAlone) {
  take_steps("perf-map,jitdump", {"make=f", "run"});
  expect_names(pid, ElementsAre(kStub, "f"));
  EXPECT_THAT(read_bytes(map_of(pid)),
              EndsWith(fmt::format("\n{:x} {:x} f\n", made.at(0).address, made.at(0).size)));
  EXPECT_EQ(fs::status(map_of(pid)).permissions(), kOwnerOnly);
  EXPECT_EQ(fs::status(dump_of(pid)).permissions(), kOwnerOnly);
  EXPECT_EQ(fs::status(dump_of(pid).parent_path()).permissions(), fs::perms::owner_all);
}

TEST_F(AnnouncedFiles, TheDumpHasThisMachineAndTheMonotonicClock) {
  const uint64_t start = monotonic_now();
  take_steps("jitdump", {"make=f"});
  const auto during_the_run = AllOf(Gt(start), Lt(monotonic_now()));
  const std::string dump = read_bytes(dump_of(pid));
  EXPECT_EQ(dump.substr(0, 4), "DTiJ");
  EXPECT_EQ(number_at<uint32_t>(dump, 12),
            number_at<Elf64_Ehdr>(read_bytes("/proc/self/exe"), 0).e_machine);
  EXPECT_EQ(number_at<int>(dump, 20), pid);
  EXPECT_THAT(number_at<uint64_t>(dump, 24), during_the_run);
  const std::string load = records_in_dump(pid).at(2);
  EXPECT_THAT(number_at<uint64_t>(load, 8), during_the_run);
  EXPECT_EQ(number_at<uint64_t>(load, 32), made.at(0).address);
}

TEST_F(AnnouncedFiles, TheSymbolFileHasTheNameAndTheLines) {
  take_steps("gdb", {"make=f", "save-symbol-file=f.o"});
  const auto [_, address, size] = made.at(0);
  EXPECT_THAT(run("", {"llvm-nm-19", "-S", "f.o"}).out,
              Eq(fmt::format("{:016x} {:016x} T f\n", address, size)));
  EXPECT_EQ(run("", {"llvm-dwarfdump-19", "--verify", "f.o"}).status, 0);
  const auto line_at = [&](uint64_t at) {
    return run("", {"llvm-addr2line-19", "-e", "f.o", fmt::format("{:x}", at)}).out;
  };
  EXPECT_EQ(line_at(address), "main.toy:70\n");
  EXPECT_EQ(line_at(address + (size / 2)), "main.toy:200\n");
  EXPECT_EQ(line_at(address + size - 8), "library.toy:3\n");
  EXPECT_EQ(line_at(address + size - 1), "??:0\n");
}

TEST_F(AnnouncedFiles, CoverWhatLivesWhenTheyAreAskedFor) {
  take_steps("", {"make=gone", "release", "make=early", "ask-for-map", "ask-for-jitdump",
                  "ask-for-map", "ask-for-jitdump", "finalize=late"});
  expect_names(pid, ElementsAre(kStub, "early", "late"));
}

TEST_F(AnnouncedFiles, KeepNamesAsText) {
  take_steps("perf-map,jitdump", {"make=a\n0 ffff b\x1b[0m", "make="});
  expect_names(pid, ElementsAre(kStub, R"(a\n0 ffff b\x1b[0m)", "unnamed"));
}

TEST_F(AnnouncedFiles, AChildHasItsOwnWithWhatItInherited) {
  take_steps("perf-map,jitdump", {"make=parent", "fork", "make=child"});
  expect_names(pid, ElementsAre(kStub, "parent"));
  expect_names(made.at(1).pid, UnorderedElementsAre(kStub, "parent", "child"));
}

TEST_F(AnnouncedFiles, TakeCodeFromManyThreads) {
  take_steps("perf-map,jitdump,gdb", {"make-in-threads=f"});
  expect_names(pid, AllOf(SizeIs(101), Contains("f").Times(100)));
}

TEST_F(AnnouncedFiles, OutliveTheClosingOfAllDescriptors) {
  take_steps("perf-map,jitdump", {"make=f", "reuse-descriptors=own", "make=g"});
  expect_names(pid, ElementsAre(kStub, "f", "g"));
  EXPECT_EQ(read_bytes(dir / "own"), "");
}

TEST_F(AnnouncedFiles, TheMapReplacesWhatWasLeftInItsPlace) {
  write_bytes(dir / "precious", "kept");
  for (const std::string leave : {"ln -s $PWD/precious $map", "ln precious $map || true",
                                  "mkfifo $map", "echo 1 1 old > $map; touch -d -1min $map"}) {
    SCOPED_TRACE(leave);
    take_steps("",
               {fmt::format("shell=map={}; rm -f $map; {}", kMap, leave), "ask-for-map", "make=f"});
    EXPECT_THAT(names_in_map(pid), ElementsAre(kStub, "f"));
    EXPECT_EQ(read_bytes(dir / "precious"), "kept");
  }
}

TEST_F(AnnouncedFiles, TheMapIsSharedWithAJitThatCameFirst) {
  take_steps("", {"own-map=a", "ask-for-map", "make=f", "own-map=b", "reuse-descriptors=own",
                  "lock=own", "make=g", "check-lock=own"});
  EXPECT_THAT(names_in_map(pid), ElementsAre("a", kStub, "f", "b", "g"));
  EXPECT_EQ(read_bytes(dir / "own"), "");
}

TEST_F(AnnouncedFiles, TheMapIsWrittenAgainAfterAnotherJitEmptiesIt) {
  take_steps("perf-map", {"make=f", "own-map=a", "make=g", "own-map=b"});
  EXPECT_THAT(names_in_map(pid), ElementsAre("a", kStub, "f", "g", "b"));
}

TEST_F(AnnouncedFiles, ALinkThatComesLaterIsNotFollowed) {
  write_bytes(dir / "precious", "kept");
  const CommandResult result =
      run("perf-map", {ANNOUNCED_PROGRAM},
          {"make=f", "shell=ln -sf $PWD/precious " + kMap, "make=g", "run"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, StartsWith("jitprobe: can't write " + map_of(pid).native()));
  EXPECT_EQ(read_bytes(dir / "precious"), "kept");
}

TEST_F(AnnouncedFiles, WithoutRoomTheProgramRunsOnAndIsToldOnce) {
  const CommandResult result = run("perf-map,jitdump", {ANNOUNCED_PROGRAM},
                                   {"make=f", "limit-files=1000", "make=g", "make=h", "run"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.err, fmt::format("jitprobe: can't write {}: File too large. No more code is "
                                    "announced to jitdump.\n",
                                    dump_of(pid).native()));
  EXPECT_THAT(names_in_dump(pid), ElementsAre(kStub, "f"));
  EXPECT_THAT(names_in_map(pid), Contains("h"));
}

TEST_F(AnnouncedFiles, TheCallThrowsWhereTheVariableWarns) {
  const Words program = {"TMPDIR=missing", ANNOUNCED_PROGRAM};
  EXPECT_THAT(run("", program, {"ask-for-jitdump"}).out,
              ContainsRegex("caught: can't make .*/missing/.*Set TMPDIR"));
  const CommandResult result = run("jitdump,lldb,perf-map", program, {"make=f"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, ContainsRegex("can't make .*/missing/.*has 'lldb'. List perf-map"));
  EXPECT_THAT(names_in_map(pid), Contains("f"));
}

}  // namespace
}  // namespace jitprobe::test
