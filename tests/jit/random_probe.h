// A random probe in a random state, and what it must show. The text is worked out here from the
// state alone, with printf.
#pragma once

#include <jitprobe/probe.h>

#include <functional>
#include <string>
#include <vector>

#include "tests/jit/harness.h"

namespace jitprobe::test {

struct RandomProbe {
  MachineState state;
  Probe probe;  ///< still without its callback, if it is of that kind
  bool condition_holds = true;
  /// The text of each item, given the probe's pc.
  std::vector<std::function<std::string(uint64_t pc)>> item_texts;

  std::string text(uint64_t pc) const;
};

/// Its pointers lead into `data`, which is low, or past the ends of that, or nowhere.
RandomProbe random_probe(Random& random, const GuardedMemory& data);

}  // namespace jitprobe::test
