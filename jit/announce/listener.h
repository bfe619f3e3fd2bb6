// What each tool that is told of generated code has to supply. Callers hold the registry's lock.
#pragma once

#include <cstdint>
#include <memory>

#include "probes/definitions.h"

namespace jitprobe::announce {

class Listener {
 public:
  virtual ~Listener() = default;

  /// The name and the files are printable. The lines lie within the code, at rising offsets.
  virtual void add(const CodeDefinition& code) = 0;
  virtual void remove(uintptr_t /*address*/) {}

  /// Whether it has to be made anew and told everything again, as in the child of a fork.
  virtual bool is_outdated() { return false; }
};

std::unique_ptr<Listener> make_perf_map();
std::unique_ptr<Listener> make_jitdump();
std::unique_ptr<Listener> make_gdb_listener();
std::unique_ptr<Listener> make_places_listener();

}  // namespace jitprobe::announce
