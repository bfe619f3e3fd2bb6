// The report's numbers and tables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jitprobe::trace::report {

/// "12,345"
std::string count_text(uint64_t count);
/// Three digits: "48 ns", "13.5 ns", "1.20 ms".
std::string time_text(double nanoseconds);
std::string time_text(int64_t nanoseconds);
/// "42%". Only nothing is "0%", and only all is "100%".
std::string share_text(double share);

inline double ratio(auto part, auto whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Users' text, escaped, and without its middle if it has more than `width` characters.
std::string label(std::string_view text, size_t width = 40);

/// Appends to a text, with emphasis or without.
class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  std::string bold(std::string_view text) const { return styled("1", text); }
  std::string dim(std::string_view text) const { return styled("2", text); }
  std::string accent(std::string_view text) const { return styled("36", text); }

  void line(std::string_view text = "");

  using Row = std::vector<std::string>;
  /// The first row is the heading. All columns but the last are aligned to the right. The last
  /// may have several lines. `total` is how many rows there were to choose from. Without rows, it
  /// adds nothing.
  void table(const std::vector<Row>& rows, size_t total);

  const std::string& text() const { return text_; }

 private:
  std::string styled(std::string_view code, std::string_view text) const;

  bool colour_;
  std::string text_;
};

}  // namespace jitprobe::trace::report
