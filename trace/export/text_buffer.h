// Text that grows by many short pieces. Unlike a std::string's, its appends are inlined.
#pragma once

#include <fmt/compile.h>

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

namespace jitprobe::trace {

class TextBuffer {
 public:
  TextBuffer& operator+=(std::string_view text) {
    std::ranges::copy(text, room_for(text.size()));
    size_ += text.size();
    return *this;
  }
  TextBuffer& operator+=(char character) { return *this += std::string_view(&character, 1); }

  /// For a few numbers and fixed text only.
  void format_short(const auto& format, const auto&... values) {
    constexpr size_t kLongest = 128;
    size_ = fmt::format_to(room_for(kLongest), format, values...) - bytes_.data();
  }

  char& from_end(size_t distance) { return bytes_[size_ - distance]; }
  std::string_view text() const { return {bytes_.data(), size_}; }
  void clear() { size_ = 0; }

 private:
  char* room_for(size_t size) {
    if (bytes_.size() - size_ <= size) [[unlikely]] {
      bytes_.resize(2 * (size_ + size + 1));
    }
    return &bytes_[size_];
  }

  std::vector<char> bytes_;
  size_t size_ = 0;
};

}  // namespace jitprobe::trace
