#include "jit/guard/fault_guard.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "jit/backend/backend.h"
#include "jit/guard/signal_calls.h"
#include "runtime/hit_safe.h"
#include "runtime/known_pages.h"
#include "runtime/trace_memory.h"

namespace jitprobe {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

/// The part of the program's action that the kernel's copy does not show. It fits one atomic word,
/// so a handler can read it while another thread sets it.
struct ProgramHandler {
  uint64_t address : 61;  // or SIG_DFL
  uint64_t takes_info : 1;
  uint64_t runs_once : 1;
  uint64_t on_alternate_stack : 1;

  bool is_function() const { return address > reinterpret_cast<uintptr_t>(SIG_IGN); }
};

// A handler that was installed unseen may pass faults on to the one of ours that it replaced. If
// the same one then took the front again, they would go round for ever. So each time takes a new
// layer.
constexpr size_t kLayers = 4;

struct Guard {
  std::array<std::atomic<ProgramHandler>, kLayers> handlers;
  std::atomic<size_t> top_layer;
  std::atomic<bool> has_been_in_front;
  std::atomic<bool> is_in_front;
};

constinit std::array<Guard, NSIG> guards;
// The child of a vfork shares our memory, but not our handlers.
constinit std::atomic<pid_t> guarded_process;

bool is_fault(int signal) { return signal == SIGSEGV || signal == SIGBUS; }

/// Once the handler returns, the signal ends the process just as if we had never been there.
void die_of(int signal, siginfo_t* info) {
  const struct sigaction default_action{};
  next_sigaction(signal, &default_action, nullptr);
#ifdef JITPROBE_FOR_QEMU
  info->si_code = SI_QUEUE;  // With a fault's code, QEMU 7.2 takes it for a crash of its own.
#endif
  system_call(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info);
}

void pass_on(std::atomic<ProgramHandler>& slot, int signal, siginfo_t* info, void* context) {
  const ProgramHandler handler = slot;
  if (!handler.is_function()) return die_of(signal, info);
  if (handler.runs_once != 0 && is_fault(signal)) slot = ProgramHandler{};
  doubt_fault_mask();
  reinterpret_cast<Handler>(uintptr_t{handler.address})(signal, info, context);
  doubt_fault_mask();
}

template <size_t Layer>
void on_signal(int signal, siginfo_t* info, void* context) {
  if (is_fault(signal) && info->si_code > 0 &&
      backend::recover_from_fault(*static_cast<ucontext_t*>(context))) {
    return;
  }
  if (signal == SIGBUS && info->si_code > 0 && absorb_bus_error(info->si_addr)) return;
  pass_on(guards[signal].handlers[Layer], signal, info, context);
}

constexpr std::array<Handler, kLayers> kOurHandlers = {on_signal<0>, on_signal<1>, on_signal<2>,
                                                       on_signal<3>};

ProgramHandler handler_of(const struct sigaction& action) {
  return {.address = reinterpret_cast<uintptr_t>(action.sa_sigaction),
          .takes_info = (action.sa_flags & SA_SIGINFO) != 0 ? 1U : 0U,
          .runs_once = (action.sa_flags & SA_RESETHAND) != 0 ? 1U : 0U,
          .on_alternate_stack = (action.sa_flags & SA_ONSTACK) != 0 ? 1U : 0U};
}

/// kLayers unless its handler is one of ours.
size_t layer_of(const struct sigaction& action) {
  return std::ranges::find(kOurHandlers, action.sa_sigaction) - kOurHandlers.begin();
}

/// What is ignored must stay so, for the sake of exec.
bool needs_our_handler(int signal, const struct sigaction& action) {
  return action.sa_handler != SIG_IGN && (action.sa_handler != SIG_DFL || is_fault(signal));
}

/// The program's mask and flags stay, so the kernel applies them for its handler.
struct sigaction with_our_handler(int signal, struct sigaction action, size_t layer) {
  if (!handler_of(action).is_function()) action.sa_flags |= SA_ONSTACK;
  if (is_fault(signal)) action.sa_flags &= static_cast<int>(~SA_RESETHAND);
  action.sa_flags |= SA_SIGINFO;
  action.sa_sigaction = kOurHandlers[layer];
  return action;
}

struct sigaction with_program_handler(struct sigaction action, ProgramHandler handler) {
  action.sa_sigaction = reinterpret_cast<Handler>(uintptr_t{handler.address});
  action.sa_flags &= ~(SA_SIGINFO | SA_ONSTACK);
  if (handler.takes_info != 0) action.sa_flags |= SA_SIGINFO;
  if (handler.runs_once != 0) action.sa_flags |= static_cast<int>(SA_RESETHAND);
  if (handler.on_alternate_stack != 0) action.sa_flags |= SA_ONSTACK;
  return action;
}

void note_front(int signal, bool is_ours) {
  guards[signal].is_in_front = is_ours;
  if (is_ours) guards[signal].has_been_in_front = true;
  if (is_fault(signal))
    set_faults_guarded(guards[SIGSEGV].is_in_front && guards[SIGBUS].is_in_front);
}

/// Stands in front of whatever handler the signal has now.
void take_front(int signal, bool was_set_unseen) {
  Guard& guard = guards[signal];
  struct sigaction present{};
  if (next_sigaction(signal, nullptr, &present) != 0) return;
  if (const size_t layer = layer_of(present); layer < kLayers) {
    guard.top_layer = layer;
    note_front(signal, true);
  } else if (needs_our_handler(signal, present)) {
    if (was_set_unseen && guard.has_been_in_front && guard.top_layer + 1 < kLayers) {
      ++guard.top_layer;
    }
    exchange_program_action(signal, &present, nullptr);
  } else {
    note_front(signal, false);
  }
}

}  // namespace

void install_fault_guard() {
  take_signal_calls();
  if (guarded_process.exchange(getpid()) != 0) {
    for (const int signal : {SIGSEGV, SIGBUS}) take_front(signal, true);
    return;
  }
  pthread_atfork(nullptr, nullptr, [] { guarded_process = getpid(); });
  for (int signal = 1; signal < NSIG; ++signal) take_front(signal, true);
}

bool is_guarded_signal(int signal) noexcept {
  return signal > 0 && signal < NSIG && guarded_process != 0 && guarded_process == getpid();
}

void notice_unseen_handler(int signal) noexcept { take_front(signal, true); }

int exchange_program_action(int signal, const struct sigaction* action,
                            struct sigaction* former) noexcept {
  Guard& guard = guards[signal];
  const size_t layer = guard.top_layer;
  ProgramHandler handler = guard.handlers[layer];
  // Whoever has asked unseen was given one of ours, and may put that back.
  const bool is_put_back = action != nullptr && layer_of(*action) < kLayers;
  const bool is_ours = action != nullptr && !is_put_back && needs_our_handler(signal, *action);
  struct sigaction ours{};
  if (is_ours) {
    ours = with_our_handler(signal, *action, layer);
    handler = guard.handlers[layer].exchange(handler_of(*action));
  }
  struct sigaction present{};
  if (next_sigaction(signal, is_ours ? &ours : action, &present) != 0) return -1;
  if (is_put_back) guard.top_layer = layer_of(*action);
  if (action != nullptr) note_front(signal, is_ours || is_put_back);
  if (former != nullptr) {
    *former = present.sa_sigaction == kOurHandlers[layer] ? with_program_handler(present, handler)
                                                          : present;
  }
  return 0;
}

sighandler_t guard_new_handler(int signal, sighandler_t former) noexcept {
  const size_t layer = guards[signal].top_layer;
  const ProgramHandler replaced = guards[signal].handlers[layer];
  take_front(signal, false);
  const bool was_ours =
      reinterpret_cast<void*>(former) == reinterpret_cast<void*>(kOurHandlers[layer]);
  return was_ours ? reinterpret_cast<sighandler_t>(uintptr_t{replaced.address}) : former;
}

}  // namespace jitprobe
