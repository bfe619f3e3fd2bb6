// Making a file longer without endangering the program. Hit-safe.
#pragma once

#include <cstdint>

namespace jitprobe {

/// Returns EFBIG if growing between these sizes would pass RLIMIT_FSIZE, ENOSPC if it would nearly
/// fill the disk, and else 0.
int check_room(int fd, uint64_t from, uint64_t to) noexcept;

/// Gives the file real disk space up to `size`, so that a store to its mapping can't raise SIGBUS.
/// It never makes the file shorter, and stops short of RLIMIT_FSIZE and of filling the disk.
/// `fd` is opened with O_APPEND. Returns 0 or an errno value.
int grow_file(int fd, uint64_t size) noexcept;

}  // namespace jitprobe
