// Vectors that the model's indices index.
#pragma once

#include <cstddef>
#include <vector>

namespace jitprobe::trace {

/// The element at `index`, for which it makes room. Loops over hits need it inlined.
template <typename T>
inline T& element(std::vector<T>& items, size_t index) {
  if (index >= items.size()) items.resize(index + 1);
  return items[index];
}

}  // namespace jitprobe::trace
