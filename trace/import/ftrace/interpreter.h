// Turns the kernel's events into the model, as Perfetto does: scheduling, wakeups, frequency, idle
// states, interrupts, task names and markers. All formats that carry ftrace share it.
//
//   ftrace::Interpreter kernel(timeline);
//   kernel.add(event);        // for each; it counts them in the timeline's health
//   timeline.finish();
//
// Set TraceInfo::scheduling_rules to `whole_machine`. Events need be in time order only if the
// timeline does not sort. A sink that takes_kernel_events() gets them as they are instead.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "trace/model/kernel_event.h"

namespace jitprobe::trace {
class Timeline;
}

namespace jitprobe::trace::ftrace {

class Interpreter {
 public:
  explicit Interpreter(Timeline& timeline);
  ~Interpreter();

  void add(const KernelEvent& event);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace jitprobe::trace::ftrace
