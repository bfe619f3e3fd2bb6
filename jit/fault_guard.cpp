#include "jit/fault_guard.h"

#include <array>
#include <csignal>
#include <utility>

#include "jit/backend.h"
#include "jit/stub_memory.h"

namespace jitprobe {
namespace {

std::array<struct sigaction, 2> earlier_actions;

void on_fault(int signal, siginfo_t* info, void* context) {
  if (info->si_code > 0 &&
      backend::recover_from_fault(*static_cast<ucontext_t*>(context), is_stub_memory)) {
    return;
  }
  const struct sigaction& earlier = earlier_actions[signal == SIGSEGV ? 0 : 1];
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    sigaction(signal, &earlier, nullptr);
    if (info->si_code <= 0) raise(signal);
  } else {
    earlier.sa_sigaction(signal, info, context);
  }
}

}  // namespace

void install_fault_guard() {
  static bool installed = false;
  if (std::exchange(installed, true)) return;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  sigaction(SIGSEGV, &action, earlier_actions.data());
  sigaction(SIGBUS, &action, &earlier_actions[1]);
}

}  // namespace jitprobe
