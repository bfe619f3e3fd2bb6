// `record --at`, as seen from outside the program. A thread of its own follows the code, since a
// process waits for it.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/place.h"
#include "recorder/source.h"

namespace jitprobe::places {

struct WatcherOptions {
  std::vector<Place> places;
  /// A running process, in place of the programs that the maker's thread starts.
  std::optional<pid_t> pid;
  std::vector<std::string> engines;  ///< see turn_on_announcing()
};

/// Throws if the system forbids it.
std::unique_ptr<Source> make_watcher(WatcherOptions options);

}  // namespace jitprobe::places
