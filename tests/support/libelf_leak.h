// Where a damaged file makes libdw read all of it, libelf forgets the sections that it had read.
#pragma once

// NOLINTBEGIN: the sanitizer's own names
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();
// NOLINTEND

namespace jitprobe::test {

/// While one lives, LeakSanitizer overlooks what is allocated.
struct LibelfMayLeak {
  LibelfMayLeak() {
    if (__lsan_disable != nullptr) __lsan_disable();
  }
  ~LibelfMayLeak() {
    if (__lsan_enable != nullptr) __lsan_enable();
  }
};

}  // namespace jitprobe::test
