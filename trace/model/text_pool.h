// Keeps each text once, under a number.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace jitprobe::trace {

/// Ids count from 0. A text stays where it is for as long as the pool lives.
class TextPool {
 public:
  uint32_t intern(std::string_view text) {
    Recent& recent = recent_[slot_of(text)];
    if (recent.text.data() == nullptr || recent.text != text) recent = look_up(text);
    return recent.id;
  }

  std::optional<uint32_t> find(std::string_view text) const {
    const auto found = ids_.find(text);
    if (found == ids_.end()) return std::nullopt;
    return found->second;
  }

  std::string_view operator[](int64_t id) const { return texts_[static_cast<size_t>(id)]; }

  /// Frees memory once only `operator[]` is needed.
  void drop_index() { ids_ = {}; }

 private:
  struct Recent {
    std::string_view text;
    uint32_t id = 0;
  };

  /// A trace repeats a few names, so a poor hash that costs next to nothing finds most.
  static uint8_t slot_of(std::string_view text) {
    if (text.empty()) return 0;
    const size_t size = text.size();
    return size + (text.front() * 31) + (text[size - std::min<size_t>(size, 2)] * 11) + text.back();
  }

  Recent look_up(std::string_view text) {
    auto known = ids_.find(text);
    if (known == ids_.end()) known = ids_.emplace(texts_.emplace_back(text), ids_.size()).first;
    return {known->first, known->second};
  }

  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, uint32_t> ids_;
  std::array<Recent, 256> recent_;
};

}  // namespace jitprobe::trace
