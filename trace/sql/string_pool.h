#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "trace/sql/int_column.h"

namespace jitprobe::trace::sql {

/// Keeps each text once. Ids count from 0.
class StringPool {
 public:
  int64_t intern(std::string_view text) {
    if (const std::optional<int64_t> id = find(text)) return *id;
    const auto id = static_cast<uint32_t>(texts_.size());
    ids_.emplace(texts_.emplace_back(text), id);
    return id;
  }

  /// Where no name and an empty one are the same.
  int64_t intern_or_none(std::string_view text) { return text.empty() ? kNone : intern(text); }

  std::optional<int64_t> find(std::string_view text) const {
    const auto found = ids_.find(text);
    if (found == ids_.end()) return std::nullopt;
    return found->second;
  }

  std::string_view operator[](int64_t id) const { return texts_[static_cast<size_t>(id)]; }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, uint32_t> ids_;
};

}  // namespace jitprobe::trace::sql
