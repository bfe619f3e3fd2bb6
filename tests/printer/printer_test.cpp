// The edges of the text. tests/jit compares its usual shapes, on values from real probes.
#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <limits>
#include <random>

#include "printer/escape.h"
#include "printer/values.h"

namespace jitprobe {
namespace {

std::string text_of(const Field& field, std::initializer_list<uint64_t> words) {
  std::string text;
  append_field(text, field, std::as_bytes(std::span(words)));
  return text;
}

std::string text_of_double(double value) {
  const std::string text =
      text_of({.kind = FieldKind::real, .size = 8}, {std::bit_cast<uint64_t>(value)});
  return text.substr(text.find(' ') + 1);
}

TEST(Values, ZeroAndNegativeBytesKeepTheirShape) {
  EXPECT_EQ(text_of({.kind = FieldKind::integer, .text = "rax", .size = 8}, {0}), "rax:<0x0 0>");
  EXPECT_EQ(text_of({.kind = FieldKind::word, .size = 1, .type = ValueType::i8}, {0, 1, 0x80}),
            "0x0:<0x80 -128>");
  EXPECT_EQ(text_of({.kind = FieldKind::integer, .text = "x0", .size = 8}, {1UL << 63}),
            "x0:<0x8000000000000000 -9223372036854775808>");
}

TEST(Values, DoublesHaveThirteenDigits) {
  using Limits = std::numeric_limits<double>;
  EXPECT_EQ(text_of_double(3.14159265358979), "3.14159265359>");
  EXPECT_EQ(text_of_double(-0.0), "-0>");
  EXPECT_EQ(text_of_double(1e13), "1e+13>");
  EXPECT_EQ(text_of_double(Limits::denorm_min()), "4.940656458412e-324>");
  EXPECT_EQ(text_of_double(-Limits::infinity()), "-inf>");
  EXPECT_EQ(text_of_double(Limits::quiet_NaN()), "nan>");
}

TEST(Values, AFullRowHasNoBlankLineAfterIt) {
  EXPECT_EQ(text_of({.kind = FieldKind::memory, .size = 16}, {0x10, 16, 0x0807060504030201, 0xff}),
            "0x10: 01020304 05060708 ff000000 00000000\n");
}

TEST(Values, DamagedLengthsStayInsideTheRecord) {
  EXPECT_EQ(text_of({.kind = FieldKind::memory, .size = 2}, {0x10, ~0UL, 0x030201}),
            "0x10: 0102\n");
  EXPECT_EQ(text_of({.kind = FieldKind::formatted, .text = "v"}, {0, ~0UL}), "v:<>");
  EXPECT_EQ(text_of({.kind = FieldKind::formatted, .text = "v"},
                    {0, 0xffff'ffff'0000'0017, 0x41UL << 56}),
            "v:<A>");
}

TEST(Escape, KeepsTextAndShowsTheRestAsBytes) {
  EXPECT_EQ(escaped("plain \"é\" € 😀"), "plain \"é\" € 😀");
  EXPECT_EQ(escaped("\n\t\r\x1b\x7f"), R"(\n\t\x0d\x1b\x7f)");
  EXPECT_EQ(escaped("\xc2\x9b"), R"(\xc2\x9b)");                  // a terminal's CSI
  EXPECT_EQ(escaped("\xc0\xaf"), R"(\xc0\xaf)");                  // overlong
  EXPECT_EQ(escaped("\xed\xa0\x80"), R"(\xed\xa0\x80)");          // a surrogate
  EXPECT_EQ(escaped("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");  // past U+10FFFF
  EXPECT_EQ(escaped("\xe2\x82"), R"(\xe2\x82)");                  // cut off
  const std::string right_to_left = {'\xe2', '\x80', '\xae'};
  EXPECT_EQ(escaped(right_to_left), R"(\xe2\x80\xae)");
}

TEST(Escape, QuotedBytesCanBeReadBack) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    std::string bytes(random() % 24, 0);
    for (char& byte : bytes) byte = static_cast<char>(random());
    std::string quoted;
    append_quoted(quoted, bytes);
    std::string read;
    size_t at = 1;
    for (; quoted.at(at) != '"'; ++at) {
      ASSERT_GE(static_cast<uint8_t>(quoted[at]), ' ');
      if (quoted[at] != '\\') {
        read += quoted[at];
      } else if (quoted[++at] == 'x') {
        read += static_cast<char>(std::stoi(quoted.substr(at + 1, 2), nullptr, 16));
        at += 2;
      } else {
        read += std::string_view("\n\t\"\\").at(std::string_view("nt\"\\").find(quoted[at]));
      }
    }
    ASSERT_EQ(read, bytes);
    ASSERT_EQ(at + 1, quoted.size());
  }
}

}  // namespace
}  // namespace jitprobe
