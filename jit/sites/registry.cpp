#include "jit/sites/registry.h"

#include <pthread.h>

#include <mutex>

#include "jit/guard/fault_guard.h"
#include "jit/memory/forks.h"
#include "runtime/tracing.h"

namespace jitprobe {
namespace {

constinit std::mutex mutex;

/// Never destroyed: threads may run probes while the process exits.
Registry& registry() {
  static Registry* const instance = [] {
    tracing::clock();  // Joins the environment's trace.
    fork_epoch();
    auto* made = new Registry;
    const auto after_fork = [] {
      note_fork();
      mutex.unlock();
    };
    pthread_atfork([] { mutex.lock(); }, after_fork, after_fork);
    return made;
  }();
  return *instance;
}

}  // namespace

Registry::Registry()
    : announcer([this](const announce::Announcer::Visit& visit) {
        shapes.visit_stubs(visit);
        code.visit_all(visit);
      }) {
  if (!tracing::recordings().empty()) install_fault_guard();
  announcer.start_from_environment();
}

void Registry::define_all(Recording& recording) {
  install_fault_guard();
  shapes.define_all(recording);
  sites.define_all(recording);
  code.visit_all([&](const CodeDefinition& each) { tracing::write(recording, encode(each)); });
}

LockedRegistry::LockedRegistry() : registry_(registry()) { mutex.lock(); }

LockedRegistry::~LockedRegistry() {
  const auto ended = registry_.sites.take_ended();
  mutex.unlock();
}

}  // namespace jitprobe
