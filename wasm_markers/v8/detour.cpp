#include "wasm_markers/v8/detour.h"

#include <capstone.h>
#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <system_error>
#include <vector>

namespace jitprobe::v8 {
namespace {

/// `jmp [rip]` and its target. It reaches any address and changes no register.
struct [[gnu::packed]] Jump {
  std::array<uint8_t, 6> instruction = {0xff, 0x25, 0, 0, 0, 0};
  const void* target;
};

constexpr size_t kLongestInstruction = 15;

[[noreturn]] void fail_to_write_code() {
  throw Exception(fmt::format("the system does not let its code be changed ({})",
                              std::generic_category().message(errno)));
}

void protect(void* start, size_t size, int access) {
  const size_t in_page = reinterpret_cast<uintptr_t>(start) % static_cast<size_t>(getpagesize());
  if (mprotect(static_cast<uint8_t*>(start) - in_page, in_page + size, access) != 0) {
    fail_to_write_code();
  }
}

/// Whether an instruction is one that prologues use, and means the same at any address.
bool is_movable(const cs_insn& instruction) {
  constexpr std::array kUsual = {X86_INS_ENDBR64, X86_INS_PUSH, X86_INS_MOV, X86_INS_MOVABS,
                                 X86_INS_LEA,     X86_INS_SUB,  X86_INS_XOR, X86_INS_PXOR};
  return std::ranges::find(kUsual, static_cast<x86_insn>(instruction.id)) != kUsual.end() &&
         std::string_view(instruction.op_str).find("rip") == std::string_view::npos;
}

/// The size of the whole instructions that a Jump at `code` overwrites.
size_t displaced_size(const uint8_t* code) {
  csh decoder = 0;
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK) {
    throw Exception("Capstone was built without x86-64");
  }
  const std::unique_ptr<csh, decltype(&cs_close)> closer(&decoder, cs_close);

  size_t size = 0;
  while (size < sizeof(Jump)) {
    cs_insn* instruction = nullptr;
    const size_t count = cs_disasm(decoder, code + size, kLongestInstruction, 0, 1, &instruction);
    const size_t movable = count == 1 && is_movable(*instruction) ? instruction->size : 0;
    cs_free(instruction, count);
    if (movable == 0) throw Exception("a function of its V8 starts with code that can't be moved");
    size += movable;
  }
  return size;
}

}  // namespace

void replace_function(void* function, void* replacement) {
  const Jump jump{.target = replacement};
  // The page stays executable, since other threads may be running its other functions.
  protect(function, sizeof(jump), PROT_READ | PROT_WRITE | PROT_EXEC);
  std::memcpy(function, &jump, sizeof(jump));
  protect(function, sizeof(jump), PROT_READ | PROT_EXEC);
}

void* preserve_function(void* function) {
  const auto* code = static_cast<const uint8_t*>(function);
  const size_t displaced = displaced_size(code);
  const Jump back{.target = code + displaced};
  std::vector<uint8_t> copy(displaced + sizeof(back));
  std::memcpy(copy.data(), code, displaced);
  std::memcpy(&copy[displaced], &back, sizeof(back));
  return executable_copy(copy);
}

void* executable_copy(std::span<const uint8_t> code) {
  void* copy =
      mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) fail_to_write_code();
  std::memcpy(copy, code.data(), code.size());
  protect(copy, code.size(), PROT_READ | PROT_EXEC);
  return copy;
}

}  // namespace jitprobe::v8
