// Flattens one event's debug annotations into arguments.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/perfetto/sequence.h"
#include "trace/import/text_budget.h"
#include "trace/model/tracks.h"

namespace jitprobe::trace::perfetto {

class Annotations {
 public:
  explicit Annotations(TextBudget& budget) : budget_(budget) {}

  void clear();
  /// Refuses one that is nested past the limit.
  void add(std::string_view annotation, const Sequence& sequence);
  void add_location(std::string_view location);

  std::span<const Argument> arguments() const { return arguments_; }

 private:
  void add_named(std::string_view annotation, const Sequence& sequence, int depth);
  void add_value(std::string_view annotation, const Sequence& sequence, int depth);
  void add_old_value(std::string_view value, int depth);
  void put(decltype(Argument::value) value);

  TextBudget& budget_;
  std::string path_;
  std::deque<std::string> keys_;
  std::vector<Argument> arguments_;
};

}  // namespace jitprobe::trace::perfetto
