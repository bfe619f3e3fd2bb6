// `record --pid`
#pragma once

#include <functional>

#include "recorder/perf/perf_events.h"
#include "recorder/samples/processes.h"

namespace jitprobe::sampling {

/// Following a thread takes a descriptor for each CPU.
void allow_many_descriptors();

/// Has both follow a running process and its descendants. `keep` gets the records of the meantime.
void attach(pid_t root, perf::Events& events, Processes& processes,
            const std::function<void(const perf::Record&)>& keep);

}  // namespace jitprobe::sampling
