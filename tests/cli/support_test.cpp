#include <gtest/gtest.h>

#include <csignal>

#include "cli/command.h"
#include "cli/support/output.h"
#include "cli/support/size.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

using Names = std::vector<std::string>;

TEST(Size, IsReadAsPeopleWriteIt) {
  for (const char* text : {"1048576", "1024K", "1M", "1m", "1MiB", "1mb", "1 MB", "1.0M"}) {
    EXPECT_EQ(cli::parse_size("--ring", text), 1 << 20) << text;
  }
  EXPECT_EQ(cli::parse_size("--ring", "2.5G"), uint64_t{5} << 29);
}

TEST(Size, NonsenseIsRefused) {
  for (const char* text : {"", "M", "0", "-1M", "1X", "1MM", "1,5M", "nan", "inf", "99999999T"}) {
    EXPECT_THROW(cli::parse_size("--ring", text), cli::UsageError) << text;
  }
}

TEST(OutputFile, AppearsOnlyOnCommit) {
  const TempDir dir;
  write_bytes(dir / "out", "old");
  for (const bool commit : {false, true}) {
    {
      cli::OutputFile file(dir / "out");
      file.write("new");
      file.flush();
      if (commit) file.commit();
    }
    EXPECT_EQ(read_bytes(dir / "out"), commit ? "new" : "old");
    EXPECT_EQ(dir.file_names(), Names({"out"}));
  }
}

TEST(OutputFile, KeepsALinkAndTheMode) {
  namespace fs = std::filesystem;
  const TempDir dir;
  write_bytes(dir / "real", "old");
  fs::permissions(dir / "real", fs::perms::owner_all);
  fs::create_symlink("real", dir / "link");
  cli::OutputFile file(dir / "link");
  file.write("new");
  file.commit();
  EXPECT_EQ(read_bytes(dir / "real"), "new");
  EXPECT_EQ(fs::status(dir / "real").permissions(), fs::perms::owner_all);
}

void interrupt_writing(const std::filesystem::path& path) {
  std::signal(SIGINT, SIG_DFL);
  cli::OutputFile file(path);
  file.write("half");
  file.flush();
  std::raise(SIGINT);
}

TEST(OutputFile, CtrlCLeavesNothing) {
  const TempDir dir;
  EXPECT_EXIT(interrupt_writing(dir / "out"), testing::KilledBySignal(SIGINT), "");
  EXPECT_EQ(dir.file_names(), Names());
}

}  // namespace
}  // namespace jitprobe::test
