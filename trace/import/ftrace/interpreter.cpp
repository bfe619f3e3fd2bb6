#include "trace/import/ftrace/interpreter.h"

#include <fmt/core.h>

#include <array>
#include <string>
#include <vector>

#include "trace/import/ftrace/fields.h"
#include "trace/import/ftrace/marker.h"
#include "trace/import/timeline.h"

namespace jitprobe::trace::ftrace {

class Interpreter::State {
 public:
  explicit State(Timeline& timeline) : timeline_(timeline) {}

  void add(const KernelEvent& event) {
    timeline_.budget().spend(event.comm.size() + event.name.size() + event.body.size());
    if (timeline_.takes_kernel_events()) {
      timeline_.add(event);
      return;
    }
    Health& health = timeline_.health();
    // It counts once, whatever it becomes.
    const uint64_t events = health.events + 1;
    const Thread* running = running_thread(event);
    const Handler handler = handler_of(event.name);
    if (handler == nullptr) {
      health.skip(std::string("ftrace_").append(event.name.empty() ? "unnamed" : event.name));
    } else if (!(this->*handler)(event, running)) {
      ++health[Stat::damaged_events];
    }
    health.events = events;
  }

 private:
  /// False if the body lacks a field.
  using Handler = bool (State::*)(const KernelEvent& event, const Thread* running);

  static Handler handler_of(std::string_view name) {
    using Entry = std::pair<std::string_view, Handler>;
    static constexpr auto kHandlers = std::to_array<Entry>({
        {"sched_switch", &State::on_switch},
        {kMarkerEvent, &State::on_marker},
        {"sched_waking", &State::on_wakeup},
        {"sched_wakeup", &State::on_wakeup},
        {"sched_wakeup_new", &State::on_wakeup},
        {"cpu_idle", &State::on_cpu_state},
        {"cpu_frequency", &State::on_cpu_state},
        {"cpu_frequency_limits", &State::on_frequency_limits},
        {"irq_handler_entry", &State::on_irq},
        {"irq_handler_exit", &State::on_irq},
        {"softirq_entry", &State::on_softirq},
        {"softirq_exit", &State::on_softirq},
        {"task_newtask", &State::on_new_task},
        {"task_rename", &State::on_rename},
    });
    for (const auto& [known, handler] : kHandlers) {
      if (known == name) return handler;
    }
    return nullptr;
  }

  /// A name from elsewhere stays: the kernel cuts its own to 15 bytes.
  void set_name(const Thread& thread, std::string_view name) {
    if (name.empty() || name == "<...>" || name == thread.name) return;
    if (thread.index >= given_names_.size()) given_names_.resize(size_t{thread.index} + 1);
    if (thread.name != given_names_[thread.index]) return;
    given_names_[thread.index] = name;
    timeline_.set_name(thread, name);
  }

  /// Null for the idle task.
  const Thread* named_thread(uint32_t tid, std::string_view name) {
    if (tid == 0) return nullptr;
    const Thread& thread = timeline_.thread(tid);
    set_name(thread, name);
    return &thread;
  }

  const Thread* running_thread(const KernelEvent& event) {
    // HongMeng's idle tasks have ids of their own, but only here.
    if (event.tid == 0 || event.comm.starts_with("tppmgr-idle-")) return nullptr;
    const uint32_t tgid = event.tgid.value_or(0);
    const Thread& thread =
        tgid != 0 ? timeline_.thread(tgid, event.tid) : timeline_.thread(event.tid);
    // This name comes from a cache that the kernel reads afterwards, so those in bodies are better.
    if (thread.name.empty()) set_name(thread, event.comm);
    return &thread;
  }

  bool on_switch(const KernelEvent& event, const Thread* /*running*/) {
    constexpr std::string_view kArrow = " ==> next_comm=";
    std::string_view next = event.body;
    Fields out(take_until(next, kArrow));
    std::string state(out.word("prev_state="));
    const auto out_priority = out.integer<int32_t>("prev_prio=");
    const auto out_tid = out.integer<uint32_t>("prev_pid=");
    Fields in(next);
    const auto in_priority = in.integer<int32_t>("next_prio=");
    const auto in_tid = in.integer<uint32_t>("next_pid=");
    if (!out_tid || !in_tid || !in_priority || state.empty()) return false;
    std::erase(state, '|');
    timeline_.add(ContextSwitch{.time = event.time,
                                .cpu = event.cpu,
                                .out = named_thread(*out_tid, out.first("prev_comm=")),
                                .in = named_thread(*in_tid, in.first("")),
                                .out_state = state,
                                .out_priority = out_priority,
                                .in_priority = in_priority});
    return true;
  }

  void wake(const KernelEvent& event, const Thread* thread, const Thread* waker) {
    if (thread != nullptr) timeline_.add(Wakeup{event.time, event.cpu, thread, waker});
  }

  bool on_wakeup(const KernelEvent& event, const Thread* running) {
    Fields fields(event.body);
    const auto tid = fields.integer<uint32_t>("pid=");
    if (!tid) return false;
    const Thread* thread = named_thread(*tid, fields.first("comm="));
    // sched_wakeup follows sched_waking, often on another CPU, so it serves only in its absence.
    has_waking_ |= event.name == "sched_waking";
    if (!has_waking_ || event.name != "sched_wakeup") wake(event, thread, running);
    return true;
  }

  bool on_new_task(const KernelEvent& event, const Thread* running) {
    constexpr uint64_t kCloneThread = 0x10000;
    Fields fields(event.body);
    const auto flags = number<uint64_t>(fields.word("clone_flags="), 16);
    std::string_view name = fields.first("pid=");
    const auto tid = number<uint32_t>(take_until(name, " comm="));
    if (!tid || !flags) return false;
    if ((*flags & kCloneThread) == 0) {
      timeline_.thread(*tid, *tid);
    } else if (running != nullptr && running->process != nullptr) {
      timeline_.thread(running->process->pid, *tid);
    }
    wake(event, named_thread(*tid, name), running);
    return true;
  }

  bool on_rename(const KernelEvent& event, const Thread* /*running*/) {
    Fields fields(event.body);
    fields.text("oom_score_adj=");
    const auto name = fields.text("newcomm=");
    std::string_view start = fields.first("pid=");
    // Some kernels leave out the id.
    const uint32_t tid = number<uint32_t>(take_until(start, " ")).value_or(event.tid);
    if (name) named_thread(tid, *name);
    return name.has_value();
  }

  void add_cpu_counter(int64_t time, uint32_t cpu, std::string_view name, uint64_t value) {
    timeline_.add_counter(time, timeline_.track({.is_counter = true, .cpu = cpu, .name = name}),
                          static_cast<double>(value));
  }

  bool on_cpu_state(const KernelEvent& event, const Thread* /*running*/) {
    Fields fields(event.body);
    const auto cpu = fields.integer<uint32_t>("cpu_id=");
    const auto state = fields.integer<int64_t>("state=");
    if (!cpu || !state) return false;
    // Leaving idle is 4294967295, which some print as -1.
    add_cpu_counter(event.time, *cpu, event.name == "cpu_idle" ? "cpuidle" : "cpufreq",
                    static_cast<uint32_t>(*state));
    return true;
  }

  bool on_frequency_limits(const KernelEvent& event, const Thread* /*running*/) {
    const auto field = [&](std::string_view key, std::string_view other_key) {
      const auto value = Fields(event.body).integer<uint32_t>(key);
      return value ? value : Fields(event.body).integer<uint32_t>(other_key);
    };
    const auto cpu = field("cpu_id=", "cpu=");
    const auto least = field("min=", "min_freq=");
    const auto most = field("max=", "max_freq=");
    if (!cpu || !least || !most) return false;
    add_cpu_counter(event.time, *cpu, fmt::format("Cpu {} Max Freq Limit", *cpu), *most);
    add_cpu_counter(event.time, *cpu, fmt::format("Cpu {} Min Freq Limit", *cpu), *least);
    return true;
  }

  void add_interrupt(const KernelEvent& event, std::string_view kind, std::string_view name,
                     std::span<const Argument> arguments) {
    const std::string track = fmt::format("{} Cpu {}", kind, event.cpu);
    timeline_.add(TrackEvent{.time = event.time,
                             .phase = event.name.ends_with("entry") ? Phase::begin : Phase::end,
                             .track = &timeline_.track({.cpu = event.cpu, .name = track}),
                             .name = name,
                             .category = "irq",
                             .arguments = arguments});
  }

  bool on_irq(const KernelEvent& event, const Thread* /*running*/) {
    std::string_view rest = event.body;
    const auto irq = Fields(take_until(rest, " ")).integer<int64_t>("irq=");
    if (!irq) return false;
    take_until(rest, "=");
    if (event.name.ends_with("entry")) {
      add_interrupt(event, "Irq", fmt::format("IRQ ({})", rest), std::array{Argument{"irq", *irq}});
    } else {
      add_interrupt(event, "Irq", {}, std::array{Argument{"ret", rest}});
    }
    return true;
  }

  bool on_softirq(const KernelEvent& event, const Thread* /*running*/) {
    Fields fields(event.body);
    std::string_view action = fields.word("[action=");
    const auto vector = fields.integer<int64_t>("vec=");
    if (!vector) return false;
    if (event.name.ends_with("entry")) {
      add_interrupt(event, "SoftIrq", take_until(action, "]"), {});
    } else {
      add_interrupt(event, "SoftIrq", {}, std::array{Argument{"vec", *vector}});
    }
    return true;
  }

  /// The marker's pid may be that of a container, so it counts only if the kernel gave none.
  const Track& writers_track(const KernelEvent& event, const Marker& marker) {
    const Thread& thread = timeline_.thread(event.tid);
    const bool joins = thread.process == nullptr && marker.pid != 0 && event.tid != 0;
    return timeline_.track(joins ? timeline_.thread(marker.pid, event.tid) : thread);
  }

  const Track& process_track(const Marker& marker) {
    const bool is_counter = marker.kind == Marker::Kind::counter;
    return timeline_.track({.is_counter = is_counter,
                            .process = &timeline_.process(marker.pid),
                            .name = is_counter ? marker.name : marker.track});
  }

  bool on_marker(const KernelEvent& event, const Thread* /*running*/) {
    using enum Marker::Kind;
    const Marker marker = parse_marker(event.body);
    const Argument tags = {"tags", marker.tags};
    TrackEvent slice = {.time = event.time,
                        .name = marker.name,
                        .arguments = std::span(&tags, marker.tags.empty() ? 0 : 1)};
    if (marker.kind == begin || marker.kind == async_begin) slice.phase = Phase::begin;
    if (marker.kind == end || marker.kind == async_end) slice.phase = Phase::end;
    switch (marker.kind) {
      case damaged: return false;
      case text: timeline_.health().skip("text_markers"); break;
      case counter: timeline_.add_counter(event.time, process_track(marker), marker.value); break;
      case begin:
      case end:
      case instant:
        slice.track = &writers_track(event, marker);
        timeline_.add(slice);
        break;
      case track_instant:
        slice.track = &process_track(marker);
        timeline_.add(slice);
        break;
      case async_begin:
      case async_end:
        slice.track = &process_track(marker);
        timeline_.add_async(slice, async_id(*slice.track, marker.cookie));
        break;
    }
    return true;
  }

  /// 64-bit FNV-1a. A table of all cookies would grow with the trace.
  static uint64_t async_id(const Track& track, std::string_view cookie) {
    constexpr uint64_t kPrime = 0x100000001b3;
    uint64_t id = (0xcbf29ce484222325 ^ track.index) * kPrime;
    for (const char c : cookie) id = (id ^ static_cast<unsigned char>(c)) * kPrime;
    return id;
  }

  Timeline& timeline_;
  std::vector<std::string> given_names_;  ///< by thread
  bool has_waking_ = false;
};

Interpreter::Interpreter(Timeline& timeline) : state_(std::make_unique<State>(timeline)) {}
Interpreter::~Interpreter() = default;

void Interpreter::add(const KernelEvent& event) { state_->add(event); }

}  // namespace jitprobe::trace::ftrace
