#include "jit/fault_guard.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "jit/backend.h"
#include "jit/signal_calls.h"
#include "jit/stub_memory.h"
#include "runtime/fault_mask.h"
#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

/// The part of the program's action that the kernel's copy does not show. It fits one atomic word,
/// so a handler can read it while another thread sets it.
struct ProgramHandler {
  uint64_t address : 61;  // or SIG_DFL, or SIG_IGN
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
  std::atomic<size_t> layers;
};

constinit std::array<Guard, 2> guards;
// The child of a vfork shares our memory, but not our handlers.
constinit std::atomic<pid_t> guarded_process;

Guard& guard_of(int signal) { return guards[signal == SIGSEGV ? 0 : 1]; }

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
  if (handler.is_function()) {
    if (handler.runs_once != 0) slot = ProgramHandler{};
    faults_arrive = 0;  // The signal is blocked in its handler, and after a longjmp out of it.
    reinterpret_cast<Handler>(uintptr_t{handler.address})(signal, info, context);
  } else if (handler.address == reinterpret_cast<uintptr_t>(SIG_DFL) || info->si_code > 0) {
    die_of(signal, info);  // A real fault can't be ignored.
  }
}

template <size_t Layer>
void on_fault(int signal, siginfo_t* info, void* context) {
  if (info->si_code > 0 &&
      backend::recover_from_fault(*static_cast<ucontext_t*>(context), is_stub_memory)) {
    return;
  }
  pass_on(guard_of(signal).handlers[Layer], signal, info, context);
}

constexpr std::array<Handler, kLayers> kOurHandlers = {on_fault<0>, on_fault<1>, on_fault<2>,
                                                       on_fault<3>};

ProgramHandler handler_of(const struct sigaction& action) {
  return {.address = reinterpret_cast<uintptr_t>(action.sa_sigaction),
          .takes_info = (action.sa_flags & SA_SIGINFO) != 0 ? 1U : 0U,
          .runs_once = (action.sa_flags & SA_RESETHAND) != 0 ? 1U : 0U,
          .on_alternate_stack = (action.sa_flags & SA_ONSTACK) != 0 ? 1U : 0U};
}

/// The program's mask and flags stay, so the kernel applies them for its handler.
struct sigaction with_our_handler(struct sigaction action, size_t layer) {
  if (!handler_of(action).is_function()) action.sa_flags |= SA_ONSTACK;
  action.sa_flags = static_cast<int>((action.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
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

void take_front(int signal) {
  Guard& guard = guard_of(signal);
  struct sigaction present{};
  next_sigaction(signal, nullptr, &present);
  for (size_t layer = 0; layer < guard.layers; ++layer) {
    if (present.sa_sigaction == kOurHandlers[layer]) {
      guard.layers = layer + 1;
      return;
    }
  }
  const size_t layer = std::min(guard.layers.load(), kLayers - 1);
  guard.handlers[layer] = handler_of(present);
  guard.layers = layer + 1;
  const struct sigaction ours = with_our_handler(present, layer);
  next_sigaction(signal, &ours, nullptr);
}

}  // namespace

void install_fault_guard() {
  take_signal_calls();
  take_front(SIGSEGV);
  take_front(SIGBUS);
  if (guarded_process == 0) {
    guarded_process = getpid();
    pthread_atfork(nullptr, nullptr, [] { guarded_process = getpid(); });
  }
}

bool is_guarded_signal(int signal) noexcept {
  return (signal == SIGSEGV || signal == SIGBUS) && guarded_process == getpid();
}

int exchange_program_action(int signal, const struct sigaction* action,
                            struct sigaction* former) noexcept {
  Guard& guard = guard_of(signal);
  const size_t layer = guard.layers - 1;
  struct sigaction present{};
  ProgramHandler handler = guard.handlers[layer];
  if (action == nullptr) {
    next_sigaction(signal, nullptr, &present);
  } else {
    const struct sigaction ours = with_our_handler(*action, layer);
    handler = guard.handlers[layer].exchange(handler_of(*action));
    next_sigaction(signal, &ours, &present);
  }
  if (former != nullptr) {
    *former = present.sa_sigaction == kOurHandlers[layer] ? with_program_handler(present, handler)
                                                          : present;
  }
  return 0;
}

}  // namespace jitprobe
