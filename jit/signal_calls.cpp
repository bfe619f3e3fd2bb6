#include "jit/signal_calls.h"

#include <dlfcn.h>
#include <jitprobe/export.h>

#include <array>
#include <atomic>

#include "jit/fault_guard.h"
#include "jit/imports.h"
#include "runtime/fault_mask.h"

namespace jitprobe {
namespace {

/// The function that one of ours stands in front of. Others' constructors may call it before ours.
template <typename Function>
struct Next {
  const char* symbol;
  std::atomic<Function*> function = nullptr;

  Function* get() {
    if (function == nullptr) {
      void* found = dlsym(RTLD_NEXT, symbol);
      // There is none behind us where the C library comes first.
      function =
          reinterpret_cast<Function*>(found != nullptr ? found : dlsym(RTLD_DEFAULT, symbol));
    }
    return function;
  }
};

using SetHandler = sighandler_t(int, sighandler_t);
using SetMask = int(int, const sigset_t*, sigset_t*);

constinit Next<int(int, const struct sigaction*, struct sigaction*)> libc_sigaction{"sigaction"};
constinit Next<SetHandler> libc_signal{"signal"};
constinit Next<SetHandler> libc_sysv_signal{"__sysv_signal"};  // `signal` in strict ISO C
constinit Next<SetMask> libc_sigprocmask{"sigprocmask"};
constinit Next<SetMask> libc_pthread_sigmask{"pthread_sigmask"};

bool libc_comes_first = false;

/// dlsym is not safe in a signal handler, nor under the registry's lock.
[[gnu::constructor]] void find_next_functions() {
  libc_signal.get();
  libc_sysv_signal.get();
  libc_sigprocmask.get();
  libc_pthread_sigmask.get();
  libc_comes_first = dlsym(RTLD_DEFAULT, "sigaction") == libc_sigaction.get();
}

int our_sigaction(int signal, const struct sigaction* action, struct sigaction* former) {
  return is_guarded_signal(signal) ? exchange_program_action(signal, action, former)
                                   : next_sigaction(signal, action, former);
}

template <Next<SetHandler>& Libc, unsigned Flags>
sighandler_t our_signal(int signal, sighandler_t handler) {
  if (!is_guarded_signal(signal) || handler == SIG_ERR) return Libc.get()(signal, handler);
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(Flags);
  exchange_program_action(signal, &action, &action);
  return action.sa_handler;
}

constexpr auto kOurSignal = our_signal<libc_signal, SA_RESTART>;
constexpr auto kOurSysvSignal = our_signal < libc_sysv_signal, SA_RESETHAND | SA_NODEFER > ;

template <Next<SetMask>& Libc>
int our_set_mask(int how, const sigset_t* signals, sigset_t* former) {
  const int result = Libc.get()(how, signals, former);
  faults_arrive.store(0, std::memory_order_relaxed);
  return result;
}

}  // namespace

int next_sigaction(int signal, const struct sigaction* action, struct sigaction* former) noexcept {
  return libc_sigaction.get()(signal, action, former);
}

void take_signal_calls() {
  if (!libc_comes_first) return;
  const auto to = [](const auto& next, auto* ours) {
    return Redirection{next.symbol, reinterpret_cast<const void*>(ours)};
  };
  redirect_imports(std::array{to(libc_sigaction, our_sigaction), to(libc_signal, kOurSignal),
                              to(libc_sysv_signal, kOurSysvSignal),
                              to(libc_sigprocmask, our_set_mask<libc_sigprocmask>),
                              to(libc_pthread_sigmask, our_set_mask<libc_pthread_sigmask>)});
}

}  // namespace jitprobe

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

JITPROBE_API int sigaction(int signal, const struct sigaction* action,
                           struct sigaction* former) noexcept {
  return jitprobe::our_sigaction(signal, action, former);
}

JITPROBE_API sighandler_t signal(int signal, sighandler_t handler) noexcept {
  return jitprobe::kOurSignal(signal, handler);
}

JITPROBE_API sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept {
  return jitprobe::kOurSysvSignal(signal, handler);
}

JITPROBE_API int sigprocmask(int how, const sigset_t* signals, sigset_t* former) noexcept {
  return jitprobe::our_set_mask<jitprobe::libc_sigprocmask>(how, signals, former);
}

JITPROBE_API int pthread_sigmask(int how, const sigset_t* signals, sigset_t* former) noexcept {
  return jitprobe::our_set_mask<jitprobe::libc_pthread_sigmask>(how, signals, former);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
