// Where a process gets its chunks once the recorder has gone: at the end of the file, which it
// makes longer itself. That is slower and takes more room, but loses nothing. Hit-safe.
#pragma once

#include "runtime/file_mapping.h"
#include "runtime/format.h"

namespace jitprobe::overflow {

/// Returns a chunk of zeros, or null and an errno value. Beside a ring, a writer that has filled a
/// chunk gets one for longer than a new writer, so that the ring can always go round.
format::ChunkHeader* claim(FileMapping& file, bool has_filled_one, int& error) noexcept;

/// Takes a full chunk of events. A ring may have an old one to use again, which this returns empty.
format::ChunkHeader* exchange(FileMapping& file, format::ChunkHeader& full) noexcept;

}  // namespace jitprobe::overflow
