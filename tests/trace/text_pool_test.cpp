#include "trace/model/text_pool.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

namespace jitprobe::trace {
namespace {

TEST(TextPool, NumbersTextsInTheOrderOfTheirFirstUse) {
  std::mt19937 random(1);
  TextPool pool;
  std::map<std::string, size_t> ids;
  for (int i = 0; i < 50'000; ++i) {
    // With so few letters, many texts differ only in the middle.
    std::string text(random() % 7, ' ');
    for (char& letter : text) letter = std::string_view("a\0\xff", 3)[random() % 3];
    ASSERT_EQ(pool.find(text).has_value(), ids.contains(text));
    ASSERT_EQ(pool.intern(text), ids.try_emplace(text, ids.size()).first->second);
  }
  EXPECT_EQ(pool.intern({}), ids.at(""));
  pool.drop_index();
  for (const auto& [text, id] : ids) EXPECT_EQ(pool[static_cast<int64_t>(id)], text);
}

}  // namespace
}  // namespace jitprobe::trace
