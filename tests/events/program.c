/* An engine's own events. It is compiled as C, as C++, and without them. */
#include <errno.h>
#include <jitprobe/events.h>
#include <pthread.h>
#include <stdio.h>

static int evaluated;

static int next(void) { return ++evaluated; }

static int compile(int size) {
  JITPROBE_SCOPE("compile", size);
  if (size == 0) return 0;
  JITPROBE_SCOPE("pass");
  return size + compile(size - 1);
}

static void* work(void* unused) {
  for (unsigned i = 0; i < 1000; ++i) JITPROBE_EVENT("work", i);
  return unused;
}

int main(void) {
  const struct {
    signed char small;
    unsigned bits : 3;
    float ratio;
  } state = {-5, 6, 0.5F};
  const char* heap = (const char*)0x1000;
  errno = ERANGE;
  JITPROBE_EVENT("step", state.small, state.bits, state.ratio, heap, -2.25, next());
  const int has_kept_errno = errno == ERANGE;
  JITPROBE_EVENT("most", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
  JITPROBE_EVENT("bare");
  const int sum = compile(1);
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  printf("%d %d %d\n", sum, has_kept_errno, evaluated);
  return 0;
}
