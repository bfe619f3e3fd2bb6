/* Puts LLVM's descriptor in the executable, where it also is when LLVM or V8 is linked statically.
 */
#include <stdint.h>

/* NOLINTNEXTLINE(readability-identifier-naming) */
__attribute__((visibility("default"))) uint64_t __jit_debug_descriptor[3] = {/* version */ 1};
