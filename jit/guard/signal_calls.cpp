#include "jit/guard/signal_calls.h"

#include <dlfcn.h>
#include <jitprobe/export.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "jit/guard/fault_guard.h"
#include "jit/guard/imports.h"
#include "jit/guard/stack_switches.h"
#include "runtime/known_pages.h"
#include "runtime/lanes.h"
#include "runtime/tracing.h"

// Each function that we stand in for, and what ours does.
#define JITPROBE_STAND_INS(X)        \
  X(sigaction, sets_action)          \
  X(signal, sets_handler)            \
  X(bsd_signal, sets_handler)        \
  X(ssignal, sets_handler)           \
  X(sysv_signal, sets_handler)       \
  X(__sysv_signal, sets_handler)     \
  X(sigset, sets_handler)            \
  X(sigignore, sets_handler)         \
  X(sigprocmask, sets_mask)          \
  X(pthread_sigmask, sets_mask)      \
  X(sighold, sets_mask)              \
  X(sigrelse, sets_mask)             \
  X(sigblock, sets_mask)             \
  X(sigsetmask, sets_mask)           \
  X(setcontext, jumps)               \
  X(swapcontext, swaps)              \
  X(longjmp, jumps)                  \
  X(siglongjmp, jumps)               \
  X(__longjmp_chk, jumps_with_check) \
  X(_Fork, forks)

namespace jitprobe {
namespace {

/// All of them take up to three integers or pointers, and return at most one.
using Word = intptr_t;
using Call = Word(Word, Word, Word);

/// The function that one of ours stands in front of. Others' constructors may call it before ours.
struct Next {
  const char* symbol;
  std::atomic<Call*> function = nullptr;

  Call* get() {
    if (function == nullptr) {
      void* found = dlsym(RTLD_NEXT, symbol);
      // There is none behind us where the C library comes first.
      function = reinterpret_cast<Call*>(found != nullptr ? found : dlsym(RTLD_DEFAULT, symbol));
    }
    return function;
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define JITPROBE_NEXT(name, role) constinit Next libc_##name{#name};
JITPROBE_STAND_INS(JITPROBE_NEXT)

/// A tail call: the context that swapcontext saves may be resumed twice, and so must not be ours.
template <Next& Libc>
Word jumps(Word first, Word second, Word third) {
  doubt_fault_mask();
  return Libc.get()(first, second, third);
}

template <Next& Libc>
Word swaps(Word from, Word to, Word /*none*/) {
  note_stack_switch(reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()),
                    reinterpret_cast<const ucontext_t*>(to));
  return jumps<Libc>(from, to, 0);
}

template <Next& Libc>
Word sets_mask(Word first, Word second, Word third) {
  const Word result = jumps<Libc>(first, second, third);
  doubt_fault_mask();
  return result;
}

template <Next& Libc>
Word sets_action(Word signal, Word action, Word former) {
  if (!is_guarded_signal(static_cast<int>(signal))) return Libc.get()(signal, action, former);
  notice_unseen_handler(static_cast<int>(signal));
  return exchange_program_action(static_cast<int>(signal),
                                 reinterpret_cast<const struct sigaction*>(action),
                                 reinterpret_cast<struct sigaction*>(former));
}

template <Next& Libc>
Word sets_handler(Word signal, Word handler, Word /*none*/) {
  if (is_guarded_signal(static_cast<int>(signal))) notice_unseen_handler(static_cast<int>(signal));
  const Word former = sets_mask<Libc>(signal, handler, 0);
  if (!is_guarded_signal(static_cast<int>(signal))) return former;
  return reinterpret_cast<Word>(
      guard_new_handler(static_cast<int>(signal), reinterpret_cast<sighandler_t>(former)));
}

/// The check would take a jump from a callback's stack to a lower one for a jump to a dead frame.
template <Next& Libc>
Word jumps_with_check(Word place, Word value, Word /*none*/) {
  const bool is_in_callback = lane_with_stack(__builtin_frame_address(0)) != nullptr;
  return is_in_callback ? jumps<libc_siglongjmp>(place, value, 0) : jumps<Libc>(place, value, 0);
}

template <Next& Libc>
Word forks(Word /*none*/, Word /*none*/, Word /*none*/) {
  const bool was_inside_record = tracing::before_fork();
  const Word child = Libc.get()(0, 0, 0);
  if (static_cast<pid_t>(child) == 0) tracing::after_fork_in_child(was_inside_record);
  return child;
}

bool libc_comes_first = false;

/// dlsym is not safe in a signal handler, nor under the registry's lock.
[[gnu::constructor]] void find_next_functions() {
#define JITPROBE_FIND(name, role) libc_##name.get();
  JITPROBE_STAND_INS(JITPROBE_FIND)
  libc_comes_first = dlsym(RTLD_DEFAULT, "sigaction") == libc_sigaction.get();
}

}  // namespace

int next_sigaction(int signal, const struct sigaction* action, struct sigaction* former) noexcept {
  return static_cast<int>(
      libc_sigaction.get()(signal, reinterpret_cast<Word>(action), reinterpret_cast<Word>(former)));
}

void take_signal_calls() {
#define JITPROBE_REDIRECT(name, role) \
  Redirection{#name, reinterpret_cast<const void*>(&role<libc_##name>)},
  if (libc_comes_first) redirect_imports(std::array{JITPROBE_STAND_INS(JITPROBE_REDIRECT)});
}

const void* stand_in_for(const void* function) noexcept {
#define JITPROBE_MATCH(name, role)                                      \
  std::pair{reinterpret_cast<const void*>(libc_##name.function.load()), \
            reinterpret_cast<const void*>(&role<libc_##name>)},
  for (const auto& [theirs, ours] : {JITPROBE_STAND_INS(JITPROBE_MATCH)}) {
    if (function != nullptr && function == theirs) return ours;
  }
  return function;
}

#define JITPROBE_EXPORT(name, role)                          \
  JITPROBE_API Word our_##name(Word, Word, Word) asm(#name); \
  Word our_##name(Word first, Word second, Word third) {     \
    return role<libc_##name>(first, second, third);          \
  }
JITPROBE_STAND_INS(JITPROBE_EXPORT)
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

}  // namespace jitprobe
