// Preloaded into any program, so that `record --at` gets to set its breakpoints in the program's
// files before they run. It starts before all other libraries, and exports nothing.
//
// LD_AUDIT would see dlopen too. But under it, glibc refuses libraries with much static
// thread-local storage, such as the sanitizers'.
#include <unistd.h>

#include "runtime/pause.h"

namespace jitprobe::pausing {
namespace {

const char* value_in(char** variables) {
  for (; *variables != nullptr; ++variables) {
    const char* text = *variables;
    const char* wanted = kVariable;
    for (; *wanted != '\0' && *text == *wanted; ++wanted) ++text;
    if (*wanted == '\0' && *text == '=') return text + 1;
  }
  return nullptr;
}

/// glibc has yet to set `environ`, and musl passes no arguments.
[[gnu::constructor]] void start(int /*argc*/, char** /*argv*/, char** variables) {
  pause_for(kFiles, value_in(environ != nullptr ? environ : variables));
}

}  // namespace
}  // namespace jitprobe::pausing
