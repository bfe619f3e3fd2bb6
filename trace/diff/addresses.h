// Which pointers of two runs mean the same place. The system moves whole pages, so it learns for
// each page how far it has moved, and holds the later pointers to that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>

namespace jitprobe::trace::diff {

class Addresses {
 public:
  /// For two values that are not equal.
  bool are_one_place(uint64_t first, uint64_t second);
  /// How many different distances it has taken for those of mappings.
  size_t distances() const { return distances_.size(); }

 private:
  /// From a page of one run to its distance.
  class Pages {
   public:
    bool allows(uint64_t address, uint64_t distance) const;
    void add(uint64_t address, uint64_t distance);

   private:
    std::map<uint64_t, uint64_t> distance_of_;
  };

  Pages first_;
  Pages second_;
  std::set<uint64_t> distances_;
  uint64_t stack_distance_ = 0;
};

}  // namespace jitprobe::trace::diff
