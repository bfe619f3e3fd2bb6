#pragma once

#include <jitprobe/session.h>

#include <string>
#include <vector>

#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {

LoadedTrace record(const auto& action) {
  const TempDir folder;
  {
    const Session session(folder / "trace.jpt");
    action();
  }
  return load_trace(folder / "trace.jpt");
}

inline std::vector<std::string> texts(const LoadedTrace& trace) {
  std::vector<std::string> all;
  all.reserve(trace.events.size());
  for (const LoadedEvent& event : trace.events) all.push_back(event.text());
  return all;
}

}  // namespace jitprobe::test
