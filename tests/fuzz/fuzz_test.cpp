// Replays the fuzzers' seeds, and the inputs in found/ that once broke something.
#include <gtest/gtest.h>

#include <filesystem>

#include "tests/fuzz/targets.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::fuzz {
namespace {

TEST(Fuzz, EachSeedIsAccepted) {
  for (const Target& target : targets()) {
    for (int number = 0; const std::string& seed : target.seeds()) {
      SCOPED_TRACE(std::string(target.name) + " " + std::to_string(number++));
      EXPECT_NO_THROW(EXPECT_TRUE(target.run(seed, Uses::all)));
    }
  }
}

TEST(Fuzz, FindingsStayFixed) {
  int replayed = 0;
  for (const auto& folder : std::filesystem::directory_iterator(FOUND_DIR)) {
    const Target& target = target_named(folder.path().filename().native());
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      EXPECT_NO_THROW(target.run(test::read_bytes(file), Uses::all)) << file;
      ++replayed;
    }
  }
  EXPECT_GT(replayed, 0);
}

}  // namespace
}  // namespace jitprobe::fuzz
