// The text of `jitprobe diff`, safe for a terminal.
#pragma once

#include <cstdint>
#include <string>

#include "trace/diff/comparison.h"

namespace jitprobe::trace::diff {

/// The numbers are the exit statuses of diff(1).
enum class Outcome : uint8_t { same = 0, different = 1, unknown = 2 };

struct Verdict {
  Outcome outcome;
  std::string text;
};

Verdict judge(const Comparison& comparison);

}  // namespace jitprobe::trace::diff
