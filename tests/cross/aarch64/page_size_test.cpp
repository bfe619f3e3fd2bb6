// QEMU falls back to 4 KiB in silence, as for a program that was linked for smaller pages.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace {

TEST(PageSize, IsTheOneAskedFor) {
  const char* asked = std::getenv("QEMU_PAGESIZE");
  EXPECT_EQ(std::to_string(getpagesize()), asked != nullptr ? asked : "4096");
}

}  // namespace
