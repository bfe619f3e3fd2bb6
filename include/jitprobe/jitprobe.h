/* Probes for any assembler, in C99: describe one, get its bytes, and copy them into your code.
 *
 *   jitprobe_probe* probe = jitprobe_probe_new(JITPROBE_SNAPSHOT, "loop");
 *   jitprobe_add_register(probe, "rcx");
 *   if (jitprobe_emit(probe, code + used, capacity - used, &size) != JITPROBE_OK) {
 *     puts(jitprobe_error_message());
 *   }
 *   jitprobe_probe_free(probe);
 *
 * A probe is a description, and each jitprobe_emit makes a site of it. Strings end in NUL, and are
 * copied. Registers go by their names in lower case, or by "pc" and "flags". Any thread may call
 * these, but one at a time on each jitprobe_probe. None is a point at which a thread is cancelled.
 */
#ifndef JITPROBE_JITPROBE_H
#define JITPROBE_JITPROBE_H

#include <jitprobe/export.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

typedef int32_t jitprobe_status;
enum { JITPROBE_OK, JITPROBE_ERROR, JITPROBE_BUFFER_TOO_SMALL };

/* Why this thread's latest failed call failed. Never null, and valid until the next one fails. */
JITPROBE_API const char* jitprobe_error_message(void);

/* Describing a probe. It remembers its first error, and every later call on it fails with that. So
 * it is enough to check jitprobe_emit. */

typedef struct jitprobe_probe jitprobe_probe;
typedef struct jitprobe_context jitprobe_context;

typedef uint32_t jitprobe_kind;
enum {
  JITPROBE_PRINT,
  JITPROBE_SNAPSHOT,
  JITPROBE_MARK,
  JITPROBE_BEGIN,
  JITPROBE_END, /* Closes the latest open slice of its name, or without one the innermost. */
  JITPROBE_COUNT,
  JITPROBE_CALLBACK
};

typedef uint32_t jitprobe_type;
enum {
  JITPROBE_I8,
  JITPROBE_I16,
  JITPROBE_I32,
  JITPROBE_I64,
  JITPROBE_U8,
  JITPROBE_U16,
  JITPROBE_U32,
  JITPROBE_U64,
  JITPROBE_F32,
  JITPROBE_F64
};

/* LESS to GREATER_EQUAL are signed; BELOW to ABOVE_EQUAL are unsigned. */
typedef uint32_t jitprobe_comparison;
enum {
  JITPROBE_EQUAL,
  JITPROBE_NOT_EQUAL,
  JITPROBE_LESS,
  JITPROBE_LESS_EQUAL,
  JITPROBE_GREATER,
  JITPROBE_GREATER_EQUAL,
  JITPROBE_BELOW,
  JITPROBE_BELOW_EQUAL,
  JITPROBE_ABOVE,
  JITPROBE_ABOVE_EQUAL
};

/* base + index * scale + offset. Either register may be null, and a scale of 0 counts as 1. A base
 * of "pc" is the address behind the site. */
typedef struct jitprobe_address {
  const char* base;
  const char* index;
  uint32_t scale;
  int64_t offset;
  int signed_index; /* If not 0, an index of 32 bits is widened with its sign, not with zeros. */
} jitprobe_address;

typedef void (*jitprobe_callback)(void* user, jitprobe_context* context);
/* Works as snprintf does, with all the room that the event has left. */
typedef int (*jitprobe_formatter)(void* user, uint64_t bits, char* text, size_t capacity);
/* Optional. Called once, when the probe is freed and all its sites are released, or at once if the
 * call that was given it fails. */
typedef void (*jitprobe_destructor)(void* user);

/* `name` may be null. Returns null if there is no memory, which the other functions refuse. */
JITPROBE_API jitprobe_probe* jitprobe_probe_new(jitprobe_kind kind, const char* name);
/* Its sites live on. Null is allowed. */
JITPROBE_API void jitprobe_probe_free(jitprobe_probe* probe);

JITPROBE_API jitprobe_status jitprobe_add_text(jitprobe_probe* probe, const char* text);
JITPROBE_API jitprobe_status jitprobe_add_register(jitprobe_probe* probe, const char* reg);
JITPROBE_API jitprobe_status jitprobe_add_lanes(jitprobe_probe* probe, const char* reg,
                                                jitprobe_type type);
JITPROBE_API jitprobe_status jitprobe_add_general_registers(jitprobe_probe* probe,
                                                            uint32_t indentation);
JITPROBE_API jitprobe_status jitprobe_add_all_registers(jitprobe_probe* probe,
                                                        uint32_t indentation);
JITPROBE_API jitprobe_status jitprobe_add_word(jitprobe_probe* probe, jitprobe_address address,
                                               jitprobe_type type);
JITPROBE_API jitprobe_status jitprobe_add_memory(jitprobe_probe* probe, jitprobe_address address,
                                                 uint32_t size);
JITPROBE_API jitprobe_status jitprobe_add_string(jitprobe_probe* probe, jitprobe_address address,
                                                 uint32_t max_size);

/* These change the item that was added last. A formatter takes a register or a word. */
JITPROBE_API jitprobe_status jitprobe_name_item(jitprobe_probe* probe, const char* name);
JITPROBE_API jitprobe_status jitprobe_format_item(jitprobe_probe* probe,
                                                  jitprobe_formatter formatter, void* user,
                                                  jitprobe_destructor destroy);

/* These two hold for the sites that are emitted from now on, so one probe serves many sites. The
 * name may be null. The tag is any number, such as a guest's pc, and costs nothing at a hit. */
JITPROBE_API jitprobe_status jitprobe_set_name(jitprobe_probe* probe, const char* name);
JITPROBE_API jitprobe_status jitprobe_set_tag(jitprobe_probe* probe, uint64_t tag);

JITPROBE_API jitprobe_status jitprobe_set_mark_id(jitprobe_probe* probe, uint32_t id);
JITPROBE_API jitprobe_status jitprobe_set_callback(jitprobe_probe* probe,
                                                   jitprobe_callback callback, void* user,
                                                   jitprobe_destructor destroy);
JITPROBE_API jitprobe_status jitprobe_set_every(jitprobe_probe* probe, uint32_t hits);
JITPROBE_API jitprobe_status jitprobe_set_untimed(jitprobe_probe* probe);
/* A begin and an end with one name pair by this general register, in any order and across threads.
 */
JITPROBE_API jitprobe_status jitprobe_set_key(jitprobe_probe* probe, const char* reg);

/* Says that a register, or "flags", is dead at the site, which then need not keep it. */
JITPROBE_API jitprobe_status jitprobe_allow_clobber(jitprobe_probe* probe, const char* reg);

/* Each of these adds a condition, and the probe acts only where all hold. */

JITPROBE_API jitprobe_status jitprobe_set_condition(jitprobe_probe* probe, const char* reg,
                                                    jitprobe_comparison comparison, int64_t value);
/* Compares `reg & mask`. The register may be "flags". */
JITPROBE_API jitprobe_status jitprobe_set_mask_condition(jitprobe_probe* probe, const char* reg,
                                                         uint64_t mask,
                                                         jitprobe_comparison comparison,
                                                         int64_t value);
JITPROBE_API jitprobe_status jitprobe_set_register_condition(jitprobe_probe* probe, const char* reg,
                                                             jitprobe_comparison comparison,
                                                             const char* other);
/* Compares an integer in memory. It does not hold if that can't be read. */
JITPROBE_API jitprobe_status jitprobe_set_word_condition(jitprobe_probe* probe,
                                                         jitprobe_address address,
                                                         jitprobe_type type,
                                                         jitprobe_comparison comparison,
                                                         int64_t value);
/* Holds where a conditional branch on this comparison would be taken. */
JITPROBE_API jitprobe_status jitprobe_set_flags_condition(jitprobe_probe* probe,
                                                          jitprobe_comparison comparison);

/* Sites and code. */

/* The most that a site takes. Only an inline count takes less. */
JITPROBE_API size_t jitprobe_site_size(void);

/* Writes the machine code of a new site, which runs at any address in this process. `size` gets
 * the bytes written, or needed if the buffer is too small, and else 0. If it is null, the site
 * takes jitprobe_site_size() bytes. */
JITPROBE_API jitprobe_status jitprobe_emit(const jitprobe_probe* probe, void* buffer,
                                           size_t capacity, size_t* size);

/* Puts finished code in the trace, and makes it the owner of its sites. Call it before the code
 * runs. It fails if a site in the code has been released. */
JITPROBE_API jitprobe_status jitprobe_register_code(const void* code, size_t size,
                                                    const char* name);
/* Call it once you have copied registered code to `to`, and before it runs there. */
JITPROBE_API jitprobe_status jitprobe_move_code(const void* from, const void* to);
/* Call it once you have patched registered code. `code` is any address in it. */
JITPROBE_API jitprobe_status jitprobe_update_code(const void* code);
/* Frees the sites of registered code, which must not run again. */
JITPROBE_API jitprobe_status jitprobe_release_code(const void* code);
/* The same for all code in a range, also for code that was never registered. */
JITPROBE_API jitprobe_status jitprobe_release_range(const void* begin, size_t size);

/* Tells perf or gdb of all registered code and probes, those that exist and those to come. */
typedef uint32_t jitprobe_tool;
enum { JITPROBE_PERF_MAP, JITPROBE_JITDUMP, JITPROBE_GDB };
JITPROBE_API jitprobe_status jitprobe_announce_code_to(jitprobe_tool tool);

/* Switch sites by a shell pattern, also later ones. `matched`, if not null, gets how many exist. */
JITPROBE_API jitprobe_status jitprobe_enable_probes(const char* pattern, size_t* matched);
JITPROBE_API jitprobe_status jitprobe_disable_probes(const char* pattern, size_t* matched);

/* In a callback. What it writes takes effect when it returns. */

/* Copy the low `size` bytes of a register. Its other bytes stay as they are. */
JITPROBE_API jitprobe_status jitprobe_read_register(jitprobe_context* context, const char* reg,
                                                    void* value, size_t size);
JITPROBE_API jitprobe_status jitprobe_write_register(jitprobe_context* context, const char* reg,
                                                     const void* value, size_t size);

/* These are valid until the callback returns, and null if `context` is. */
JITPROBE_API uint64_t* jitprobe_context_pc(jitprobe_context* context);
JITPROBE_API uint64_t* jitprobe_context_sp(jitprobe_context* context);
JITPROBE_API uint64_t* jitprobe_context_flags(jitprobe_context* context);
JITPROBE_API uint32_t* jitprobe_context_fp_control(jitprobe_context* context);

/* Recording from inside a program. Under `jitprobe record` none of this is needed. */

typedef struct jitprobe_session jitprobe_session;

typedef struct jitprobe_session_options {
  uint64_t struct_size; /* sizeof(jitprobe_session_options), so that it can grow */
  uint64_t ring_bytes;  /* Keep only about this many bytes of the latest events. 0 keeps all. */
} jitprobe_session_options;

/* `options` may be null. */
JITPROBE_API jitprobe_status jitprobe_session_start(const char* path,
                                                    const jitprobe_session_options* options,
                                                    jitprobe_session** session);
/* Null is allowed. */
JITPROBE_API void jitprobe_session_end(jitprobe_session* session);
JITPROBE_API int jitprobe_is_recording(void);
/* States in the trace that it lacks events, and why. */
JITPROBE_API jitprobe_status jitprobe_report_loss(const char* reason);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
