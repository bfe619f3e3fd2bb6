#pragma once

#include <cstdint>
#include <functional>

#include "recorder/blocks/block_writer.h"

namespace jitprobe {

/// What watches a program from outside. The recorder's thread drains it every few milliseconds.
class Source {
 public:
  /// Another CPU may have read the clock for a record that it has not yet written.
  static constexpr uint64_t kSettlingNs = 10'000'000;

  struct Outlet {
    blocks::BlockWriter* writer;  ///< null once the file can't grow
    format::Losses& losses;
    uint64_t ticks;
    bool is_last;
    // These two come with a writer.
    const format::FileHeader* header = nullptr;
    /// Defines a process whose events the source writes, and returns its number.
    std::function<uint32_t(format::ProcessIdentity)> add_process;
  };

  virtual ~Source() = default;
  /// Returns the time of CLOCK_MONOTONIC before which it holds nothing back.
  virtual uint64_t drain(const Outlet& outlet) = 0;
};

}  // namespace jitprobe
