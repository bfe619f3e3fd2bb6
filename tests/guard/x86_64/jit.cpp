// A JIT that is a shared library.
#include <jitprobe/probe.h>
#include <sys/mman.h>

#include <algorithm>

/// Makes `void read(const void* pointer)`, whose probe records the word at `pointer`.
extern "C" JITPROBE_API void* make_reader() {
  using namespace jitprobe;
  const Register rdi{.id = 7};
  std::vector<uint8_t> bytes =
      emit_probe({.name = "read", .items = {{.kind = ItemKind::word, .address = {.base = rdi}}}});
  bytes.push_back(0xc3);
  void* code = mmap(nullptr, bytes.size(), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::ranges::copy(bytes, static_cast<uint8_t*>(code));
  mprotect(code, bytes.size(), PROT_READ | PROT_EXEC);
  register_code(code, bytes.size(), "read");
  return code;
}
