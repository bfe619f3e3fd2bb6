// Several traces as one: on one clock, in one time order, with their processes and threads shared.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "trace/model/sink.h"

namespace jitprobe::trace {

/// Each trace is read by a coroutine of its own, so none is held in memory here:
///
///   for each trace: start a coroutine that feeds merger.add(name, suspend)
///   while (const auto next = merger.next()) resume coroutine *next
///   merger.finish();
class TraceMerger {
 public:
  explicit TraceMerger(Sink& sink);
  ~TraceMerger();

  /// The sink calls `suspend` when it must wait for other traces. Add all before the first next().
  Sink& add(std::string name, std::function<void()> suspend);
  /// Which trace must go on, or nothing when all have ended.
  std::optional<size_t> next();
  /// Its notes are the traces' own warnings, and what could not be aligned.
  Health finish();

 private:
  struct Shared;
  class Input;

  void start();
  void check_alignment(const Input& input, Health& health) const;

  std::unique_ptr<Shared> shared_;
  std::vector<std::unique_ptr<Input>> inputs_;
  const Input* reference_ = nullptr;
};

}  // namespace jitprobe::trace
