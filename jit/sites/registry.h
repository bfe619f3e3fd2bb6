// All shapes, sites and registered code of the process. One lock guards them, and with them the
// recorder, the announcer and all of jit/memory/.
#pragma once

#include "jit/announce/announcer.h"
#include "jit/sites/code_map.h"
#include "jit/sites/shapes.h"
#include "jit/sites/sites.h"

namespace jitprobe {

struct Registry {
  Registry();

  /// For a trace that starts now.
  void define_all(Recording& recording);

  announce::Announcer announcer;
  Shapes shapes{announcer};
  Sites sites;
  CodeMap code{sites, announcer};
};

class LockedRegistry {
 public:
  LockedRegistry();
  /// Unlocks it, and then frees the closures of the sites that have ended.
  ~LockedRegistry();
  LockedRegistry(const LockedRegistry&) = delete;
  LockedRegistry& operator=(const LockedRegistry&) = delete;

  Registry* operator->() const { return &registry_; }

 private:
  Registry& registry_;
};

}  // namespace jitprobe
