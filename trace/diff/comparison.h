// Finds the first event at which two traces part.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "trace/diff/events.h"
#include "trace/diff/survey.h"
#include "trace/diff/values.h"

namespace jitprobe::trace::diff {

struct Choices {
  std::function<bool(const Site&)> wants_site;
  Values::Names is_ignored;
};

/// Of the two traces' threads that have one rank.
struct Lane {
  static constexpr size_t kLatest = 3;

  uint64_t in_common = 0;
  std::array<std::array<KeptEvent, 2>, kLatest> latest;  ///< pair n is at n % kLatest
  std::array<std::deque<KeptEvent>, 2> waiting;          ///< for the other side; so one is empty
};

struct Parting {
  size_t lane = 0;
  std::array<std::optional<KeptEvent>, 2> events;  ///< none where that side has no more
  std::vector<FieldPair> values;                   ///< none if it is their paths that part
};

class Comparison {
 public:
  struct Side {
    std::filesystem::path path;
    Survey survey;
    std::unique_ptr<Events> events;
    uint64_t skipped = 0;           ///< as the other's ring has overwritten them
    std::vector<int8_t> is_wanted;  ///< by site: 0 until that is known, and then 1 or -1
  };

  /// Throws if a trace can't be read, or if the two can't be lined up.
  Comparison(const std::filesystem::path& first, const std::filesystem::path& second,
             Choices choices);

  const std::array<Side, 2>& sides() const { return sides_; }
  const std::deque<Lane>& lanes() const { return lanes_; }
  const std::optional<Parting>& parting() const { return parting_; }
  const Values& values() const { return values_; }
  bool goes_by_shared_tags() const { return goes_by_shared_tags_; }

 private:
  /// Returns false if it has met a thread whose rank is not known.
  bool run();
  void line_up_rings();
  const Event* next_of(size_t side);
  bool wants(size_t side, const Site& site) const;
  bool is_one_place(const Site& first, const Site& second);
  void offer(size_t lane, size_t side, const Event& event);
  void compare(size_t lane, const Event& first, const Event& second);

  Choices choices_;
  Values values_;
  std::array<Side, 2> sides_;
  bool goes_by_shared_tags_ = false;
  std::vector<const Site*> partner_;  ///< by the first's sites, the last that was the same place
  std::deque<Lane> lanes_;
  std::optional<Parting> parting_;
};

}  // namespace jitprobe::trace::diff
