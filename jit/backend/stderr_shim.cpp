// Debian's AsmJit is not position-independent in one respect: it refers to `stderr` directly. The
// linker's --wrap sends that reference to this copy, which is local to the library.
#include <cstdio>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::visibility("default")]] extern FILE* __real_stderr;
FILE* __wrap_stderr = __real_stderr;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
