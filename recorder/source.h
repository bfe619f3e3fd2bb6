#pragma once

#include <cstdint>

#include "recorder/blocks/block_writer.h"

namespace jitprobe {

/// What watches a program from outside. The recorder's thread drains it every few milliseconds.
class Source {
 public:
  /// After drain(), only what is younger than this may still be held back.
  static constexpr uint64_t kSettlingNs = 10'000'000;

  struct Outlet {
    blocks::BlockWriter* writer;  ///< null once the file can't grow
    format::Losses& losses;
    uint64_t ticks;
    bool is_last;
  };

  virtual ~Source() = default;
  virtual void drain(const Outlet& outlet) = 0;
};

}  // namespace jitprobe
