// Tells perf and gdb of code and stubs, once they are asked for. Callers hold the registry's lock.
#pragma once

#include <jitprobe/announce.h>

#include <array>
#include <functional>
#include <memory>

#include "jit/announce/listener.h"

namespace jitprobe::announce {

class Announcer {
 public:
  using Visit = std::function<void(CodeDefinition)>;

  /// `for_all_code` visits all that exists. So nothing need be kept for a tool that may never come.
  explicit Announcer(std::function<void(const Visit&)> for_all_code)
      : for_all_code_(std::move(for_all_code)) {}

  /// Throws if the tool can't be told.
  void start(Tool tool);
  /// Starts those that JITPROBE_ANNOUNCE lists, and reports errors on stderr.
  void start_from_environment();

  bool is_on() const;

  /// For code that `for_all_code` has just begun to visit. A tool that fails is reported on stderr,
  /// and is told no more.
  void add(CodeDefinition code);
  void remove(uintptr_t address);

 private:
  void restart(size_t tool);

  std::function<void(const Visit&)> for_all_code_;
  std::array<std::unique_ptr<Listener>, 4> listeners_;  // by Tool, and then `record --at`
};

}  // namespace jitprobe::announce
