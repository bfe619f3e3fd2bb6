// Reading places and their captures.
#include "probes/place.h"

#include <gmock/gmock.h>
#include <jitprobe/exception.h>

#include <random>

#include "probes/capture_list.h"

namespace jitprobe {
namespace {

using format::CodeKind;

TEST(Places, MatchTheNamesThatTheReportShows) {
  const CodeName script = split_code_name("JS:*hash /src/sort/a.js:3:9", CodeKind::generated);
  for (const char* text : {"hash", "h*", "hash+0x4c", "hash a.js:3:9", "hash [turbofan]+8",
                           "hash /src/sort/a.js:3:9 [turbofan]", "* a.js:*"}) {
    EXPECT_TRUE(parse_place(text).matches(script)) << text;
  }
  for (const char* text : {"has", "*sort*", "hash [maglev]", "hash b.js:*", "0x10"}) {
    EXPECT_FALSE(parse_place(text).matches(script)) << text;
  }
  const CodeName native = split_code_name("void n::f<int>(char*) const", CodeKind::engine);
  for (const char* text : {"n::f<>", "n::*", "void n::f<int>(char*) const"}) {
    EXPECT_TRUE(parse_place(text).matches(native)) << text;
  }
  EXPECT_TRUE(parse_place("A.f").matches(split_code_name("A.f(int)", CodeKind::generated)));
}

TEST(Places, APlusMayBelongToTheName) {
  EXPECT_EQ(parse_place("n::operator+").pattern, "n::operator+");
  EXPECT_EQ(parse_place("libstdc++.so.6+0x10+4").pattern, "libstdc++.so.6+0x10");
  EXPECT_EQ(parse_place("unnamed code at 0x7f00+4").address, 0x7f00U);
  EXPECT_THROW(parse_place("+4"), Exception);
}

TEST(CaptureLists, AnAddressIsItsTermsInAnyOrder) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto offset = static_cast<int32_t>(random());
    std::vector<std::string> terms = {"+ Base", "+index * 4",
                                      (offset < 0 ? "" : "+") + std::to_string(offset)};
    std::ranges::shuffle(terms, random);
    const auto items = parse_capture_list("a,\tu32[0" + terms[0] + terms[1] + terms[2] + "]\r\n");
    ASSERT_EQ(items.size(), 2U);
    EXPECT_EQ(items[1].type, "u32");
    EXPECT_EQ(items[1].offset, offset);
    ASSERT_EQ(items[1].terms.size(), 2U);
    for (const auto& [name, scale] : items[1].terms) EXPECT_EQ(scale, name == "base" ? 1U : 4U);
  }
}

TEST(CaptureLists, WhatIsMalformedIsRefused) {
  for (const char* text : {"", "a,,b", "u8[", "u8[]", "u8[a+]", "u8[a-b]", "u8[a*]", "\x1b"}) {
    EXPECT_THROW(parse_capture_list(text), Exception) << text;
  }
}

}  // namespace
}  // namespace jitprobe
