/* Knows nothing of jitprobe. It loads and unloads a JIT twice, and has a fault handler of its own.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

static volatile sig_atomic_t expects_fault;

static void on_fault(int signal) {
  (void)signal;
  static const char kText[] = "the host caught its own fault\n";
  _exit(!expects_fault || write(STDOUT_FILENO, kText, sizeof kText - 1) < 0);
}

static int load_run_and_unload(void) {
  void* jit = dlopen("./jit.so", RTLD_NOW | RTLD_LOCAL);
  if (jit == NULL) return 1;
  int (*run_jit)(void) = (int (*)(void))dlsym(jit, "run_jit");
  return run_jit() || dlclose(jit) || dlopen("./jit.so", RTLD_NOW | RTLD_NOLOAD) != NULL;
}

int main(void) {
  if (load_run_and_unload()) return 2;
  signal(SIGSEGV, on_fault);
  if (load_run_and_unload()) return 3;
  expects_fault = 1;
  *(volatile char*)"read-only" = 0;
  return 4;
}
