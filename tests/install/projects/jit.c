/* A JIT in plain C. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier,readability-identifier-naming) */
#include "jit.h"

#include <jitprobe/jitprobe.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static const size_t kCapacity = 4096;
static const unsigned char kReturn = 0xc3;

int run_jit(void) {
  unsigned char* code =
      mmap(NULL, kCapacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  size_t size = 0;
  jitprobe_probe* probe = jitprobe_probe_new(JITPROBE_SNAPSHOT, "read");
  jitprobe_add_word(probe, (jitprobe_address){.base = "rdi"}, JITPROBE_I32);
  const jitprobe_status status = jitprobe_emit(probe, code, kCapacity - 1, &size);
  jitprobe_probe_free(probe);
  code[size++] = kReturn;
  mprotect(code, kCapacity, PROT_READ | PROT_EXEC);
  if (status != JITPROBE_OK || jitprobe_register_code(code, size, "reader") != JITPROBE_OK) {
    puts(jitprobe_error_message());
    return 1;
  }

  void (*reader)(const int*) = NULL;
  memcpy((void*)&reader, (const void*)&code, sizeof reader);
  const int value = 123456789;
  reader(&value);
  reader(NULL);
  return jitprobe_release_code(code) || munmap(code, kCapacity);
}
