// A program with fault handlers of its own. Each argument is a step; what it sees goes to stdout.
#include <dlfcn.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>
#include <thread>

namespace {

using Sigaction = int(int, const struct sigaction*, struct sigaction*);

constexpr uint64_t kAllSignals = UINT64_MAX;

void (*probe)(const void*) = nullptr;
char* const forbidden =
    static_cast<char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
sigjmp_buf recovery;
struct sigaction replaced;

void emit() {
  void* jit = dlopen(GUARD_JIT, RTLD_NOW);
  probe =
      reinterpret_cast<decltype(probe)>(reinterpret_cast<void* (*)()>(dlsym(jit, "make_reader"))());
}

const void* bad_pointer = forbidden;

void probe_bad_pointer() {
  probe(bad_pointer);
  if (bad_pointer != forbidden) bad_pointer = static_cast<const char*>(bad_pointer) + (64 << 10);
}

/// From now on, each bad pointer is to a page that a probe has read before it was taken away.
void use_stale_pointers() {
  constexpr size_t kSize = size_t{8} << 16;
  char* pages =
      static_cast<char*>(mmap(nullptr, kSize, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (size_t offset = 0; offset < kSize; offset += 64 << 10) probe(pages + offset);
  mprotect(pages, kSize, PROT_NONE);
  bad_pointer = pages;
}

void fault() {
  if (sigsetjmp(recovery, 1) == 0) *static_cast<volatile char*>(forbidden + 5) = 1;
}

bool is_blocked(int signal) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, signal) == 1;
}

void handler(int /*signal*/, siginfo_t* info, void* /*context*/) {
  stack_t stack;
  sigaltstack(nullptr, &stack);
  std::printf("fault at +%td%s%s%s\n", static_cast<char*>(info->si_addr) - forbidden,
              is_blocked(SIGSEGV) ? " blocked" : "", is_blocked(SIGUSR1) ? " masked" : "",
              (stack.ss_flags & SS_ONSTACK) != 0 ? " onstack" : "");
  siglongjmp(recovery, 1);
}

void probing_handler(int signal, siginfo_t* info, void* context) {
  probe_bad_pointer();
  handler(signal, info, context);
}

void chaining_handler(int signal, siginfo_t* info, void* context) {
  std::puts("chained");
  replaced.sa_sigaction(signal, info, context);
}

void plain_handler(int /*signal*/) {
  std::puts("plain");
  siglongjmp(recovery, 1);
}

void install(decltype(handler)* function, unsigned flags, Sigaction* call = nullptr) {
  struct sigaction action{};
  action.sa_sigaction = function;
  action.sa_flags = static_cast<int>(SA_SIGINFO | flags);
  if ((flags & SA_ONSTACK) != 0) sigaddset(&action.sa_mask, SIGUSR1);
  call != nullptr ? call(SIGSEGV, &action, &replaced) : sigaction(SIGSEGV, &action, &replaced);
}

void install_with_options() {
  static std::array<char, 1 << 16> memory;
  const stack_t stack{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  sigaltstack(&stack, nullptr);
  install(handler, SA_ONSTACK | SA_NODEFER | SA_RESETHAND);
}

Sigaction* unseen_sigaction() {
  return reinterpret_cast<Sigaction*>(dlsym(dlopen("libc.so.6", RTLD_NOW), "sigaction"));
}

void install_unseen() { install(chaining_handler, 0, unseen_sigaction()); }

void replace_sigusr1_unseen() {
  struct sigaction action{};
  action.sa_handler = [](int) { std::puts("replacement"); };
  unseen_sigaction()(SIGUSR1, &action, &replaced);
}

void show_action() {
  struct sigaction action{};
  sigaction(SIGSEGV, nullptr, &action);
  if (action.sa_handler == SIG_DFL) {
    std::puts("default");
  } else {
    constexpr unsigned kShown = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESETHAND;
    std::printf("%s %x\n", action.sa_sigaction == handler ? "own" : "other",
                action.sa_flags & kShown);
  }
}

void block_all() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

void install_on_sigusr1(bool masks_all) {
  struct sigaction action{};
  action.sa_handler = [](int) { probe_bad_pointer(); };
  if (masks_all) sigfillset(&action.sa_mask);
  sigaction(SIGUSR1, &action, nullptr);
}

/// The handler runs under the mask that `wait` is given.
void probe_while_waiting(void (*wait)(const sigset_t*)) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR1);
  install_on_sigusr1(false);
  sigprocmask(SIG_BLOCK, &mask, nullptr);
  raise(SIGUSR1);
  probe_bad_pointer();
  sigfillset(&mask);
  sigdelset(&mask, SIGUSR1);
  wait(&mask);
}

void open_all() {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  probe_bad_pointer();
}

void block_by_jump() {
  block_all();
  if (sigsetjmp(recovery, 1) != 0) return;
  open_all();
  siglongjmp(recovery, 1);
}

void probe_in_blocked_context() {
  static std::array<char, 1 << 16> stack;
  ucontext_t own;
  ucontext_t other;
  getcontext(&other);
  other.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  other.uc_link = &own;
  sigfillset(&other.uc_sigmask);
  makecontext(&other, probe_bad_pointer, 0);
  swapcontext(&own, &other);
}

void resume_context_twice() {
  static std::array<char, 1 << 16> stack;
  static ucontext_t scheduler;
  static ucontext_t task;
  static volatile int turns;
  getcontext(&task);
  task.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  const auto yield = [] {
    for (;;) swapcontext(&task, &scheduler);
  };
  makecontext(&task, +yield, 0);
  swapcontext(&scheduler, &task);
  turns = turns + 1;
  std::printf("turn %d\n", turns);
  if (turns < 3) setcontext(&task);
}

/// As Python's subprocess does.
void reset_in_vfork_child() {
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) {
    std::signal(SIGSEGV, SIG_DFL);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
}

void go_on_in_fork_child() {
  if (fork() == 0) return;
  int status = 0;
  wait(&status);
  _exit(status == 0 ? 0 : 1);
}

}  // namespace

int main(int argc, char** argv) {
  setvbuf(stdout, nullptr, _IONBF, 0);
  const std::map<std::string_view, void (*)()> steps = {
      {"emit", emit},
      {"probe", probe_bad_pointer},
      {"probe_in_thread", [] { std::thread(probe_bad_pointer).join(); }},
      {"fault", fault},
      {"raise", [] { raise(SIGSEGV); }},
      {"install", [] { install(handler, 0); }},
      {"install_probing", [] { install(probing_handler, 0); }},
      {"install_chaining", [] { install(chaining_handler, 0); }},
      {"install_with_options", install_with_options},
      {"install_unseen", install_unseen},
      {"signal", [] { std::signal(SIGSEGV, plain_handler); }},
      {"ignore", [] { std::signal(SIGSEGV, SIG_IGN); }},
      {"reset", [] { std::signal(SIGSEGV, SIG_DFL); }},
      {"show", show_action},
      {"block", block_all},
      {"show_mask", [] { std::puts(is_blocked(SIGSEGV) ? "blocked" : "open"); }},
      {"stale", use_stale_pointers},
      {"masking_handler", [] { install_on_sigusr1(true); }},
      {"usr1", [] { raise(SIGUSR1); }},
      {"sigsuspend", [] { probe_while_waiting([](const sigset_t* mask) { sigsuspend(mask); }); }},
      {"ppoll",
       [] { probe_while_waiting([](const sigset_t* mask) { ppoll(nullptr, 0, nullptr, mask); }); }},
      {"block_by_jump", block_by_jump},
      {"swapcontext", probe_in_blocked_context},
      {"sighold", [] { sighold(SIGSEGV); }},
      {"block_unseen", [] { syscall(SYS_rt_sigprocmask, SIG_BLOCK, &kAllSignals, nullptr, 8); }},
      {"sigset", [] { sigset(SIGSEGV, plain_handler); }},
      {"sysv_signal", [] { sysv_signal(SIGSEGV, plain_handler); }},
      {"resume_twice", resume_context_twice},
      {"replace_unseen", replace_sigusr1_unseen},
      {"put_back", [] { sigaction(SIGUSR1, &replaced, nullptr); }},
      {"vfork", reset_in_vfork_child},
      {"fork", go_on_in_fork_child},
  };
  for (int i = 1; i < argc; ++i) steps.at(argv[i])();
}
