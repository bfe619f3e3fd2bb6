// A hit's values as named arguments: numbers where they are numbers, and otherwise text.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::trace {

class HitArguments {
 public:
  /// Each key starts with `prefix`, and no two are the same.
  HitArguments(const SiteDefinition& site, std::string_view prefix, bool with_mark_id);
  HitArguments(const HitArguments&) = delete;
  HitArguments& operator=(const HitArguments&) = delete;

  /// Valid until the next call, and no longer than `values`.
  std::span<const Argument> of(std::span<const std::byte> values);

 private:
  struct Slot {
    const Field* field;  ///< null for the whole text of the hit
    std::string key;
    std::string text;
  };

  const SiteDefinition& site_;
  std::string tag_key_;
  std::vector<Slot> slots_;
  std::vector<Argument> arguments_;  ///< one for each slot, then those that never change
};

}  // namespace jitprobe::trace
