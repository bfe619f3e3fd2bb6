// Makes a probe's values of what the kernel gives at a breakpoint: the general registers, and a
// copy of the top of the stack.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "probes/place.h"
#include "probes/shape.h"
#include "recorder/perf/records.h"

namespace jitprobe::places {

class HitValues {
 public:
  explicit HitValues(const Place& place);

  /// Without an id or a name.
  const SiteDefinition& definition() const { return shape_->definition; }
  /// What it needs of the kernel.
  perf_event_attr attributes(uint64_t address) const;

  /// Returns false if some of the memory lies outside the copy. It is unreadable then.
  bool fill(const perf::Record& hit, std::span<std::byte> values) const;

 private:
  using Registers = std::span<const uint64_t>;

  uint64_t value_of(const Register& reg, Registers registers) const;
  uint64_t address_of(const Address& address, Registers registers) const;

  std::unique_ptr<Shape> shape_;
  std::vector<size_t> index_of_;  ///< among the kernel's registers, by id
};

}  // namespace jitprobe::places
