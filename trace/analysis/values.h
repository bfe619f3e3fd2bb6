// What a site's captured values typically are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "probes/definitions.h"
#include "trace/analysis/frequent_items.h"

namespace jitprobe::trace {

struct FieldValues {
  const Field* field = nullptr;
  FrequentItems<uint64_t> numbers;   ///< the bits of a register, or of a word in memory
  FrequentItems<std::string> bytes;  ///< of a vector or a text, which have no `numbers`
  uint64_t unreadable = 0;
  /// The least and the greatest of `numbers`, in the order of number_type().
  uint64_t lowest = 0;
  uint64_t highest = 0;
  uint64_t lowest_rank = UINT64_MAX;
  uint64_t highest_rank = 0;
};

/// How to read the bits of a field's numbers. Registers count as signed.
ValueType number_type(const Field& field);

/// One for each field that holds a value, but for dumps of memory. They point into `site`.
std::vector<FieldValues> values_of(const SiteDefinition& site);

void add_values(std::span<FieldValues> fields, std::span<const std::byte> record);

}  // namespace jitprobe::trace
