/* Events from an engine's own C and C++, on one timeline with the probes of its generated code.
 *
 *   JITPROBE_EVENT("step", pc, acc, heap);
 *   JITPROBE_SCOPE("compile", size);
 *
 * The name is a string literal. Up to 16 numbers or pointers follow, each named by its text. They
 * are evaluated only while the event is on, and never with JITPROBE_NO_EVENTS, under which a
 * program needs no library. It takes GCC or clang, and C99 or C++11.
 */
#ifndef JITPROBE_EVENTS_H
#define JITPROBE_EVENTS_H

#include <jitprobe/export.h>
#include <stdint.h>

/* NOLINTBEGIN */

#ifdef JITPROBE_NO_EVENTS

#define JITPROBE_EVENT(...)                                                      \
  ((void)__extension__({                                                         \
    const char jitprobe_used[] = {JITPROBE_EACH(JITPROBE_IS_REAL, __VA_ARGS__)}; \
    sizeof jitprobe_used;                                                        \
  }))
#define JITPROBE_SCOPE(...) JITPROBE_EVENT(__VA_ARGS__)

#else

#define JITPROBE_EVENT(...) ((void)JITPROBE_HIT(0, __VA_ARGS__))

/* A declaration. Its slice ends with the enclosing block, however that is left but by longjmp. */
#define JITPROBE_SCOPE(...)                                                                   \
  __attribute__((cleanup(jitprobe_end_scope), unused)) jitprobe_recording_code JITPROBE_JOIN( \
      jitprobe_scope_, __COUNTER__) = JITPROBE_HIT(1, __VA_ARGS__)

#endif

/* The rest only serves those two. */

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*jitprobe_recording_code)(const uint64_t* values);

typedef struct jitprobe_event {
  const uint32_t* is_on; /* null until it is defined */
  jitprobe_recording_code record;
  jitprobe_recording_code end;
} jitprobe_event;

/* `texts` ends with a null. Returns the event's `is_on`. */
JITPROBE_API const uint32_t* jitprobe_define_event(jitprobe_event* event, int is_scope,
                                                   const char* name, const char* const* texts,
                                                   const char* are_real);

static inline void jitprobe_end_scope(const jitprobe_recording_code* end) {
  if (*end) (*end)(0);
}

static inline uint64_t jitprobe_bits_of_real(double value) {
  uint64_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

#ifdef __cplusplus
}

extern "C++" {
template <typename T>
uint64_t jitprobe_bits_of(const T& value, char (*)[1]) {
  static_assert(!__is_class(T), "an event takes numbers and pointers: convert this value");
  return (uint64_t)value;
}
inline uint64_t jitprobe_bits_of(double value, char (*)[2]) { return jitprobe_bits_of_real(value); }
}
#define JITPROBE_BITS(x) jitprobe_bits_of((x), (char(*)[1 + JITPROBE_IS_REAL(x)])0)

#else

/* The branch that is not chosen must compile too. */
#define JITPROBE_IF_REAL(x, real, other) __builtin_choose_expr(JITPROBE_IS_REAL(x), real, other)
#define JITPROBE_BITS(x)                                                          \
  JITPROBE_IF_REAL(x, jitprobe_bits_of_real((double)JITPROBE_IF_REAL(x, (x), 0)), \
                   (uint64_t)JITPROBE_IF_REAL(x, 0, (x)))

#endif

#define JITPROBE_IS_REAL(x) (__builtin_classify_type(x) == __builtin_classify_type(0.0))
#define JITPROBE_TEXT(x) #x

/* Gives the code that ends it, if it is a scope that has begun. */
#define JITPROBE_HIT(is_scope, ...)                                                            \
  __extension__({                                                                              \
    static jitprobe_event jitprobe_own;                                                        \
    jitprobe_recording_code jitprobe_end = 0;                                                  \
    const uint32_t* jitprobe_is_on = __atomic_load_n(&jitprobe_own.is_on, __ATOMIC_ACQUIRE);   \
    if (__builtin_expect(!jitprobe_is_on, 0)) {                                                \
      static const char* const jitprobe_texts[] = {JITPROBE_EACH(JITPROBE_TEXT, __VA_ARGS__)}; \
      const char jitprobe_are_real[] = {JITPROBE_EACH(JITPROBE_IS_REAL, __VA_ARGS__)};         \
      jitprobe_is_on =                                                                         \
          jitprobe_define_event(&jitprobe_own, is_scope, "" JITPROBE_FIRST(__VA_ARGS__, 0),    \
                                jitprobe_texts, jitprobe_are_real);                            \
    }                                                                                          \
    if (__atomic_load_n(jitprobe_is_on, __ATOMIC_RELAXED)) {                                   \
      const uint64_t jitprobe_values[] = {JITPROBE_EACH(JITPROBE_BITS, __VA_ARGS__)};          \
      jitprobe_own.record(jitprobe_values);                                                    \
      jitprobe_end = jitprobe_own.end;                                                         \
    }                                                                                          \
    jitprobe_end;                                                                              \
  })

#define JITPROBE_FIRST(x, ...) x
#define JITPROBE_JOIN(a, b) JITPROBE_JOIN_AS_THEY_ARE(a, b)
#define JITPROBE_JOIN_AS_THEY_ARE(a, b) a##b

/* f(x) for each argument but the first, and then 0. */
#define JITPROBE_EACH(f, ...) \
  JITPROBE_EACH_OF(JITPROBE_COUNT_VALUES(__VA_ARGS__), f, __VA_ARGS__, 0)
#define JITPROBE_EACH_OF(count, f, name, ...) JITPROBE_JOIN(JITPROBE_EACH_, count)(f, __VA_ARGS__)
#define JITPROBE_COUNT_VALUES(...) \
  JITPROBE_EIGHTEENTH(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0)
#define JITPROBE_EIGHTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, ...) r
#define JITPROBE_EACH_0(f, ...) 0
#define JITPROBE_EACH_1(f, x, ...) f(x), JITPROBE_EACH_0(f, __VA_ARGS__)
#define JITPROBE_EACH_2(f, x, ...) f(x), JITPROBE_EACH_1(f, __VA_ARGS__)
#define JITPROBE_EACH_3(f, x, ...) f(x), JITPROBE_EACH_2(f, __VA_ARGS__)
#define JITPROBE_EACH_4(f, x, ...) f(x), JITPROBE_EACH_3(f, __VA_ARGS__)
#define JITPROBE_EACH_5(f, x, ...) f(x), JITPROBE_EACH_4(f, __VA_ARGS__)
#define JITPROBE_EACH_6(f, x, ...) f(x), JITPROBE_EACH_5(f, __VA_ARGS__)
#define JITPROBE_EACH_7(f, x, ...) f(x), JITPROBE_EACH_6(f, __VA_ARGS__)
#define JITPROBE_EACH_8(f, x, ...) f(x), JITPROBE_EACH_7(f, __VA_ARGS__)
#define JITPROBE_EACH_9(f, x, ...) f(x), JITPROBE_EACH_8(f, __VA_ARGS__)
#define JITPROBE_EACH_10(f, x, ...) f(x), JITPROBE_EACH_9(f, __VA_ARGS__)
#define JITPROBE_EACH_11(f, x, ...) f(x), JITPROBE_EACH_10(f, __VA_ARGS__)
#define JITPROBE_EACH_12(f, x, ...) f(x), JITPROBE_EACH_11(f, __VA_ARGS__)
#define JITPROBE_EACH_13(f, x, ...) f(x), JITPROBE_EACH_12(f, __VA_ARGS__)
#define JITPROBE_EACH_14(f, x, ...) f(x), JITPROBE_EACH_13(f, __VA_ARGS__)
#define JITPROBE_EACH_15(f, x, ...) f(x), JITPROBE_EACH_14(f, __VA_ARGS__)
#define JITPROBE_EACH_16(f, x, ...) f(x), JITPROBE_EACH_15(f, __VA_ARGS__)

/* NOLINTEND */

#endif
