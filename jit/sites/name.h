#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace jitprobe {

/// The name of a site or of code, in one pointer. It shares its text with a recent one that is
/// equal, since an engine gives all sites one name, or a block and its site the same.
class Name {
 public:
  Name() = default;
  /// Both throw if it is too long.
  static void check(std::string_view text);
  explicit Name(std::string_view text);
  Name(Name&& other) noexcept : text_(std::exchange(other.text_, nullptr)) {}
  Name& operator=(Name&& other) noexcept {
    std::swap(text_, other.text_);
    return *this;
  }
  ~Name();

  std::string_view view() const { return text_ == nullptr ? std::string_view() : text_->view(); }

  /// The characters follow it.
  struct Text {
    uint32_t size : 21;
    uint32_t owners : 11;

    std::string_view view() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  };

 private:
  Text* text_ = nullptr;
};

}  // namespace jitprobe
