/* The part of the C API for adapters: code that stands between an assembler's operands and
 * <jitprobe/jitprobe.h>, as the C++ headers do. Registers go by number here, and text by length. */
#ifndef JITPROBE_ADAPTER_H
#define JITPROBE_ADAPTER_H

#include <jitprobe/jitprobe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

/* Room for a site on any architecture. */
enum { JITPROBE_SITE_CAPACITY = 32 };

typedef struct jitprobe_text {
  const char* data;
  size_t size;
} jitprobe_text;

/* Banks, kinds and roles have the numbers that <jitprobe/item.h> gives them. */
typedef struct jitprobe_register {
  uint8_t bank;
  uint8_t id;      /* its number in the instruction encoding */
  uint8_t size;    /* in bytes; 0 for no register */
  uint8_t spilled; /* If not 0, the value is in memory, at the general register `id` + `offset`. */
  int32_t offset;
  jitprobe_text name; /* shown in place of the architecture's, if not empty */
} jitprobe_register;

typedef struct jitprobe_item {
  uint8_t kind;
  uint8_t type;
  uint8_t scale;
  uint8_t signed_index;
  uint32_t size;
  int64_t offset;
  /* If not 0, a label stands for the base. The instructions just before the site name such labels,
   * and this is which of them, counted backwards from 1. Each is `nop dword [rip + label]` on
   * x86-64, and `adr xzr, label` on AArch64. */
  uint16_t anchor;
  uint8_t role;
  jitprobe_register reg; /* the value, or the base of its address */
  jitprobe_register index;
  jitprobe_text text;
} jitprobe_item;

/* Compares `subject & mask` with `other`, or without that with `value`. The subject is a register
 * or a word. If it is the flags and the mask is all ones, they stand for a comparison already made.
 */
typedef struct jitprobe_condition {
  jitprobe_item subject;
  uint64_t mask;
  jitprobe_comparison comparison;
  int64_t value;
  jitprobe_register other;
} jitprobe_condition;

JITPROBE_API jitprobe_status jitprobe_set_name_text(jitprobe_probe* probe, jitprobe_text name);
JITPROBE_API jitprobe_status jitprobe_add_item(jitprobe_probe* probe, const jitprobe_item* item);
JITPROBE_API jitprobe_status jitprobe_add_condition(jitprobe_probe* probe,
                                                    const jitprobe_condition* condition);
JITPROBE_API jitprobe_status jitprobe_add_clobber(jitprobe_probe* probe,
                                                  const jitprobe_register* reg);
/* Says that a mark stands for one of WebAssembly's. */
JITPROBE_API jitprobe_status jitprobe_set_wasm_mark(jitprobe_probe* probe);
/* It has the number of a SiteRole in <jitprobe/description.h>. */
JITPROBE_API jitprobe_status jitprobe_set_role(jitprobe_probe* probe, uint32_t role);

/* Fails as jitprobe_emit would for a bad description, but makes no site. */
JITPROBE_API jitprobe_status jitprobe_check(const jitprobe_probe* probe);

/* What generated code should call in place of this function. That is itself, but for those of the C
 * library that switch stacks or set signal handlers and masks, which jitprobe has to see. */
JITPROBE_API const void* jitprobe_stand_in_for(const void* function);

/* Counts whose instructions are the compiler's own. It keeps the address of its thread's counters
 * in a register, and adds 1 to the 64 bits at an offset from that, in one instruction. */

/* Makes a site of a count that has no conditions. Give its number to jitprobe_register_code_with.
 */
JITPROBE_API jitprobe_status jitprobe_emit_counter(const jitprobe_probe* probe, uint32_t* site,
                                                   uint32_t* offset);

/* The address is in thread-local storage, at `*offset` from the thread pointer. While that is null,
 * call `*finder`, which fills it in and changes no register or flag. x86-64 only. */
JITPROBE_API jitprobe_status jitprobe_locate_counters(int32_t* offset, const void** finder);

typedef struct jitprobe_counter_site {
  uint32_t site;
  uint32_t offset; /* of its instruction in the code */
  uint8_t size;
} jitprobe_counter_site;

/* The code from `offset` up to the next such offset was compiled from this line. */
typedef struct jitprobe_source_line {
  uint32_t offset;
  uint32_t line; /* from 1; 0 for code that belongs to no line */
  jitprobe_text file;
} jitprobe_source_line;

typedef struct jitprobe_code {
  const void* address;
  size_t size;
  jitprobe_text name;
  const jitprobe_source_line* lines;
  size_t line_count;
  const jitprobe_counter_site* counters;
  size_t counter_count;
} jitprobe_code;

JITPROBE_API jitprobe_status jitprobe_register_code_with(const jitprobe_code* code);

/* In a callback. */

/* Where the low `size` bytes of a register are until the callback returns. Null on failure. */
JITPROBE_API void* jitprobe_context_register(jitprobe_context* context, uint8_t bank, uint32_t id,
                                             size_t size);
/* Says on stderr that the callback has thrown this, and that the program goes on. */
JITPROBE_API void jitprobe_report_exception(jitprobe_context* context, const char* what);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
