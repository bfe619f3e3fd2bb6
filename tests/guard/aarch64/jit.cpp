// A JIT that is a shared library.
#include <jitprobe/probe.h>
#include <sys/mman.h>

#include <algorithm>

/// Makes `void read(const void* pointer)`, whose probe records the word at `pointer`.
extern "C" JITPROBE_API void* make_reader() {
  using namespace jitprobe;
  const Register x0{.id = 0};
  std::vector<uint8_t> bytes =
      emit_probe({.name = "read", .items = {{.kind = ItemKind::word, .address = {.base = x0}}}});
  bytes.insert(bytes.end(), {0xc0, 0x03, 0x5f, 0xd6});  // ret
  void* code =
      mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto* start = static_cast<char*>(code);
  __builtin___clear_cache(start, std::ranges::copy(bytes, start).out);
  mprotect(code, bytes.size(), PROT_READ | PROT_EXEC);
  register_code(code, bytes.size(), "read");
  return code;
}
