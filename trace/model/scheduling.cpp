#include "trace/model/scheduling.h"

#include "trace/model/by_index.h"
#include "trace/model/times.h"

namespace jitprobe::trace {
namespace {

constexpr std::string_view kRunnable = "R";

bool is_awake(std::string_view state, SchedulingRules rules) {
  // A kernel's thread can be preempted on its way to sleep, and Perfetto shows its wakeup.
  if (state == "R+") return rules != SchedulingRules::whole_machine;
  return state == kRunning || state == kRunnable;
}

}  // namespace

const SchedulingBuilder::Step& SchedulingBuilder::add(const ContextSwitch& change) {
  clear_step();
  const std::string_view out_state = kept(change.out_state);
  switch_cpu(change, out_state);
  // The order shows only where a thread is switched to itself.
  if (rules_ == SchedulingRules::fuchsia) {
    switch_in(change);
    switch_out(change, out_state);
  } else {
    switch_out(change, out_state);
    switch_in(change);
  }
  return step_;
}

const SchedulingBuilder::Step& SchedulingBuilder::add(const Wakeup& wakeup) {
  clear_step();
  if (wakeup.thread == nullptr) return step_;
  const auto& last = state_of(*wakeup.thread);
  if (last && is_awake(last->state, rules_)) return step_;
  ThreadState state = {
      .start = wakeup.time, .thread = wakeup.thread, .state = kRunnable, .waker = wakeup.waker};
  if (wakeup.waker != nullptr) {
    if (const auto& waker = state_of(*wakeup.waker)) state.waker_id = waker->id;
  }
  enter(state, true);
  return step_;
}

const SchedulingBuilder::Step& SchedulingBuilder::finish() {
  clear_step();
  for (const auto& [cpu, slice] : cpus_) {
    if (slice) step_.ended_slices.push_back(*slice);
  }
  for (const auto& state : threads_) {
    if (state) step_.ended_states.push_back(*state);
  }
  cpus_.clear();
  threads_.clear();
  return step_;
}

void SchedulingBuilder::clear_step() {
  step_.begun_slices.clear();
  step_.begun_states.clear();
  step_.ended_slices.clear();
  step_.ended_states.clear();
}

std::string_view SchedulingBuilder::kept(std::string_view state) {
  const auto known = state_names_.find(state);
  return known != state_names_.end() ? *known : *state_names_.emplace(state).first;
}

std::optional<ThreadState>& SchedulingBuilder::state_of(const Thread& thread) {
  return element(threads_, thread.index);
}

bool SchedulingBuilder::has_states(const Thread* thread) const {
  // A thread that a Fuchsia trace does not list has no process, and only its CPU slices.
  return thread != nullptr && (rules_ != SchedulingRules::fuchsia || thread->process != nullptr);
}

void SchedulingBuilder::switch_cpu(const ContextSwitch& change, std::string_view out_state) {
  std::optional<SchedSlice>& slice = cpus_[change.cpu];
  if (slice) {
    if (slice->thread == change.out || rules_ == SchedulingRules::fuchsia) {
      slice->duration = time_between(slice->start, change.time);
      slice->end_state = out_state;
    } else {
      ++mismatched_switches_;
    }
    step_.ended_slices.push_back(*slice);
    slice.reset();
  }
  if (change.in == nullptr && rules_ != SchedulingRules::whole_machine) return;
  if (rules_ == SchedulingRules::fuchsia && change.in->tid == 0) return;
  slice = {.id = next_slice_id_++,
           .start = change.time,
           .cpu = change.cpu,
           .thread = change.in,
           .priority = change.in_priority,
           .title = change.in_title.empty() ? std::string_view() : kept(change.in_title)};
  step_.begun_slices.push_back(*slice);
}

void SchedulingBuilder::switch_out(const ContextSwitch& change, std::string_view out_state) {
  if (!has_states(change.out)) return;
  const auto& last = state_of(*change.out);
  const bool was_running = last && last->state == kRunning;
  enter({.start = change.time, .thread = change.out, .state = out_state},
        was_running || rules_ == SchedulingRules::fuchsia);
}

void SchedulingBuilder::switch_in(const ContextSwitch& change) {
  if (!has_states(change.in)) return;
  const auto& last = state_of(*change.in);
  // Perfetto lets such a state last until now. In our own traces, it would invent CPU time.
  const bool missed_switch_out =
      rules_ == SchedulingRules::one_program && last && last->state == kRunning;
  enter({.start = change.time, .thread = change.in, .state = kRunning, .cpu = change.cpu},
        !missed_switch_out);
}

void SchedulingBuilder::enter(ThreadState state, bool follows_last) {
  std::optional<ThreadState>& last = state_of(*state.thread);
  if (last) {
    if (follows_last) last->duration = time_between(last->start, state.start);
    step_.ended_states.push_back(*last);
  }
  state.id = next_state_id_++;
  step_.begun_states.push_back(state);
  last = state;
}

}  // namespace jitprobe::trace
