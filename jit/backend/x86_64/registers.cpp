// The registers of x86-64: their names, and which of them a probe can capture.
#include <elf.h>
#include <fmt/format.h>

#include <array>
#include <bit>

#include "jit/backend/backend.h"
#include "jit/backend/registers.h"
#include "jit/backend/x86_64/cpu.h"

namespace jitprobe::backend {
namespace {

std::string general_name(uint32_t id, uint32_t size) {
  static constexpr std::array<std::array<const char*, 8>, 4> kFirstEight = {{
      {"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"},
      {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"},
      {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"},
      {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"},
  }};
  static constexpr std::array kSuffixes = {"b", "w", "d", ""};
  if (id >= 16 || !std::has_single_bit(size) || size > 8) {
    refuse_register(fmt::format("general register {} of {} bytes", id, size),
                    "there are 16, of 1, 2, 4 or 8 bytes");
  }
  const int width = std::countr_zero(size);
  return id < 8 ? kFirstEight[width][id] : fmt::format("r{}{}", id, kSuffixes[width]);
}

std::string any_vector_name(uint32_t id, uint32_t size) {
  return fmt::format("{}mm{}", "xyz"[size / 32], id);
}

std::string vector_name(uint32_t id, uint32_t size) {
  if (id >= 32 || (size != sizeof(float) && size != 16 && size != 32 && size != 64)) {
    refuse_register(fmt::format("vector register {} of {} bytes", id, size),
                    "there are 32, of 16, 32 or 64 bytes, or of 4 for one float");
  }
  std::string name = any_vector_name(id, size);
  const uint32_t needed = id >= 16 ? 64 : size;
  if (needed > x86_64::cpu().vector_size) {
    refuse_register(name, needed == 64 ? "this CPU lacks AVX-512" : "this CPU lacks AVX");
  }
  return name;
}

std::string checked_name(const Register& reg) {
  if (reg.spill) general_name(reg.spill->base, 8);
  const uint32_t id = reg.spill ? 0 : reg.id;
  switch (reg.bank) {
    case RegisterBank::general: return general_name(id, reg.size);
    case RegisterBank::vector: return vector_name(id, reg.size);
    case RegisterBank::general_high_byte:
      if (id < 4 && reg.size == 1) return {"acdb"[id], 'h'};
      break;
    case RegisterBank::mask:
      if (id >= 8 || (reg.spill ? !std::has_single_bit(reg.size) || reg.size > 8 : reg.size != 8))
        break;
      if (x86_64::cpu().vector_size < 64)
        refuse_register(fmt::format("k{}", id), "this CPU lacks AVX-512");
      return fmt::format("k{}", id);
    case RegisterBank::flags:
    case RegisterBank::pc:
      if (id == 0 && reg.size == 8) return reg.bank == RegisterBank::pc ? "pc" : "flags";
      break;
  }
  refuse_unknown(reg);
}

}  // namespace

RegisterModel make_register_model() {
  RegisterModel model{
      .checked_name = checked_name,
      .flag_names = {"CF", "", "PF", "", "AF", "", "ZF", "SF", "TF", "", "DF", "OF"},
      .stack_pointer = 4};
  for (uint8_t id = 0; id < 16; ++id) {
    model.general_table.push_back({.id = id});
    model.floating_table.push_back({.bank = RegisterBank::vector, .id = id, .size = 16});
  }
  model.general_table.push_back({.bank = RegisterBank::pc});
  model.general_table.push_back({.bank = RegisterBank::flags});
  return model;
}

RegistersByName name_registers() {
  RegistersByName names = {{"pc", {.bank = RegisterBank::pc}},
                           {"rip", {.bank = RegisterBank::pc}},
                           {"flags", {.bank = RegisterBank::flags}},
                           {"rflags", {.bank = RegisterBank::flags}}};
  for (uint8_t id = 0; id < 32; ++id) {
    for (const uint8_t size : {16, 32, 64}) {
      names[any_vector_name(id, size)] = {.bank = RegisterBank::vector, .id = id, .size = size};
    }
    for (const uint8_t size : {1, 2, 4, 8}) {
      if (id < 16) names[general_name(id, size)] = {.id = id, .size = size};
    }
    if (id < 8) names[fmt::format("k{}", id)] = {.bank = RegisterBank::mask, .id = id};
    const Register high{.bank = RegisterBank::general_high_byte, .id = id, .size = 1};
    if (id < 4) names[checked_name(high)] = high;
  }
  return names;
}

std::string_view architecture_name() { return "x86-64"; }
uint16_t elf_machine() { return EM_X86_64; }

}  // namespace jitprobe::backend
