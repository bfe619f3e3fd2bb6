// Several traces on one timeline.
#pragma once

#include <span>
#include <string>

#include "trace/io/read_file.h"

namespace jitprobe::trace {

/// Like read_file, for one path or more. All are read side by side, so those that stream still do.
Health read_files(std::span<const std::string> paths, Sink& sink,
                  const OnProgress& on_progress = {});

}  // namespace jitprobe::trace
