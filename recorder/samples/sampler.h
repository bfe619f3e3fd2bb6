// `record --sample`. The recorder's thread only empties the kernel's buffers and writes blocks. A
// thread of its own names the samples, as reading a large program's symbols would hold up both.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "recorder/source.h"

namespace jitprobe::sampling {

inline constexpr uint32_t kDefaultRate = 1000;
inline constexpr uint32_t kHighestRate = 10'000;

struct SamplerOptions {
  uint32_t rate = kDefaultRate;  ///< in each second that a thread runs
  /// A running process, in place of the programs that the maker's thread starts.
  std::optional<pid_t> pid;
  uint64_t ring_bytes = 0;
  std::vector<std::string> engines;  ///< see turn_on_announcing()
};

/// Throws if the system forbids it.
std::unique_ptr<Source> make_sampler(SamplerOptions options);

}  // namespace jitprobe::sampling
