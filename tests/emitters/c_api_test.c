/* The C API from C99, in code that is assembled by hand. */
#include <jitprobe/jitprobe.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "machine.h"

static int failures;

static void expect(int holds, const char* text, int line) {
  if (holds) return;
  printf("line %d: %s (last error: %s)\n", line, text, jitprobe_error_message());
  ++failures;
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define EXPECT_ERROR(call, text) \
  EXPECT((call) == JITPROBE_ERROR && strstr(jitprobe_error_message(), text) != NULL)

static void count_call(void* user) { ++*(int*)user; }

static void double_result(void* user, jitprobe_context* context) {
  uint64_t value = 0;
  (void)user;
  EXPECT(jitprobe_read_register(context, RESULT, &value, sizeof value) == JITPROBE_OK);
  value *= 2;
  EXPECT(jitprobe_write_register(context, RESULT, &value, sizeof value) == JITPROBE_OK);
  EXPECT(jitprobe_read_register(context, STACK_POINTER, &value, sizeof value) == JITPROBE_OK);
  EXPECT(value == *jitprobe_context_sp(context));
  EXPECT(memcmp((const void*)(uintptr_t)*jitprobe_context_pc(context), RETURN, sizeof RETURN - 1) ==
         0);
  EXPECT_ERROR(jitprobe_read_register(context, HALF_OF_RESULT, &value, sizeof value),
               HALF_OF_RESULT " has 4 bytes");
  EXPECT_ERROR(jitprobe_write_register(context, RESULT, NULL, 8), "null");
}

static void test_callback(void) {
  const size_t start = sizeof ARGUMENT_TO_RESULT - 1;
  const size_t ending = sizeof RETURN - 1;
  uint8_t* code =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uint64_t (*function)(uint64_t) = (uint64_t (*)(uint64_t))(uintptr_t)code;
  int destroyed = 0;
  size_t size = 0;
  size_t matched = 0;

  jitprobe_probe* probe = jitprobe_probe_new(JITPROBE_CALLBACK, "double");
  jitprobe_set_callback(probe, double_result, &destroyed, count_call);
  memcpy(code, ARGUMENT_TO_RESULT, start);
  EXPECT(jitprobe_emit(probe, NULL, 0, &size) == JITPROBE_BUFFER_TOO_SMALL);
  EXPECT(size == jitprobe_site_size());
  EXPECT(jitprobe_emit(probe, code + start, size - 1, NULL) == JITPROBE_BUFFER_TOO_SMALL);
  EXPECT(code[start] == 0);
  EXPECT_ERROR(jitprobe_emit(probe, NULL, size, NULL), "buffer is null");
  EXPECT(jitprobe_emit(probe, code + start, size, &size) == JITPROBE_OK);
  jitprobe_probe_free(probe);
  memcpy(code + start + size, RETURN, ending);
  __builtin___clear_cache((char*)code, (char*)code + 4096);

  EXPECT(function(21) == 42);
  EXPECT(jitprobe_register_code(code, start + size + ending, "by hand") == JITPROBE_OK);
  EXPECT(jitprobe_disable_probes("doub*", &matched) == JITPROBE_OK && matched == 1);
  EXPECT(function(21) == 21);
  EXPECT(jitprobe_enable_probes("double", NULL) == JITPROBE_OK);
  EXPECT(function(21) == 42);
  EXPECT(destroyed == 0);
  EXPECT(jitprobe_release_code(code) == JITPROBE_OK);
  EXPECT(destroyed == 1);
  munmap(code, 4096);
}

static void count_hit(void* user, jitprobe_context* context) {
  (void)context;
  ++*(int*)user;
}

/* Each of two functions has a site of one probe. */
static void test_conditions_and_names(void) {
  const size_t start = sizeof ARGUMENT_TO_RESULT - 1;
  uint8_t* code =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void (*first)(uint64_t) = (void (*)(uint64_t))(uintptr_t)code;
  void (*second)(uint64_t) = (void (*)(uint64_t))(uintptr_t)(code + 64);
  int hits = 0;
  const jitprobe_address of_hits = {.offset = (intptr_t)&hits};

  jitprobe_probe* probe = jitprobe_probe_new(JITPROBE_CALLBACK, NULL);
  jitprobe_set_callback(probe, count_hit, &hits, NULL);
  jitprobe_set_condition(probe, RESULT, JITPROBE_GREATER, 10);
  jitprobe_set_condition(probe, RESULT, JITPROBE_LESS, 20);
  jitprobe_set_mask_condition(probe, RESULT, 1, JITPROBE_EQUAL, 0);
  jitprobe_set_register_condition(probe, RESULT, JITPROBE_BELOW, STACK_POINTER);
  jitprobe_set_word_condition(probe, of_hits, JITPROBE_I32, JITPROBE_LESS, 6);
  for (uint8_t* at = code; at < code + 128; at += 64) {
    jitprobe_set_name(probe, at == code ? "first" : "second");
    memcpy(at, ARGUMENT_TO_RESULT, start);
    EXPECT(jitprobe_emit(probe, at + start, 32, NULL) == JITPROBE_OK);
    memcpy(at + start + jitprobe_site_size(), RETURN, sizeof RETURN - 1);
  }
  jitprobe_probe_free(probe);
  __builtin___clear_cache((char*)code, (char*)code + 4096);

  jitprobe_disable_probes("second", NULL);
  for (uint64_t i = 0; i < 30; ++i) second(i);
  EXPECT(hits == 0);
  for (uint64_t i = 0; i < 30; ++i) first(i);
  EXPECT(hits == 4);
  for (uint64_t i = 0; i < 30; ++i) first(i);
  EXPECT(hits == 6);
  EXPECT(jitprobe_release_range(code, 4096) == JITPROBE_OK);
  EXPECT_ERROR(jitprobe_register_code(code, 64, "stale"), "has been released");
  munmap(code, 4096);
}

static void test_errors(void) {
  uint8_t site[64];
  int destroyed = 0;
  jitprobe_session* session = NULL;
  const jitprobe_session_options unsized = {0, 0};

  jitprobe_probe* probe = jitprobe_probe_new(JITPROBE_PRINT, NULL);
  EXPECT_ERROR(jitprobe_add_register(probe, FOREIGN_REGISTER), FOREIGN_REGISTER);
  EXPECT_ERROR(jitprobe_add_text(NULL, ""), "probe is null");
  EXPECT_ERROR(jitprobe_set_callback(probe, double_result, &destroyed, count_call),
               FOREIGN_REGISTER);
  EXPECT(destroyed == 1);
  EXPECT_ERROR(jitprobe_emit(probe, site, sizeof site, NULL), FOREIGN_REGISTER);
  jitprobe_probe_free(probe);

  probe = jitprobe_probe_new(256, NULL);
  EXPECT_ERROR(jitprobe_emit(probe, site, sizeof site, NULL), "kind of probe 256");
  jitprobe_probe_free(probe);

  EXPECT_ERROR(jitprobe_register_code(NULL, 1, "nothing"), "nothing");
  EXPECT_ERROR(jitprobe_enable_probes(NULL, NULL), "pattern is null");
  EXPECT_ERROR(jitprobe_report_loss(NULL), "reason is null");
  EXPECT_ERROR(jitprobe_read_register(NULL, RESULT, site, 8), "context is null");
  EXPECT_ERROR(jitprobe_session_start(NULL, NULL, &session), "path is null");
  EXPECT_ERROR(jitprobe_session_start("unused.jpt", &unsized, &session), "struct_size");
  EXPECT(jitprobe_context_pc(NULL) == NULL);
  jitprobe_session_end(NULL);
  jitprobe_probe_free(NULL);
}

int main(void) {
  test_callback();
  test_conditions_and_names();
  test_errors();
  return failures != 0;
}
