// The registers of AArch64: their names, and which of them a probe can capture.
#include <elf.h>
#include <fmt/format.h>

#include <array>
#include <bit>

#include "jit/backend/aarch64/state.h"
#include "jit/backend/backend.h"
#include "jit/backend/registers.h"

namespace jitprobe::backend {
namespace {

using namespace aarch64;

constexpr std::array kFlagsNames = {"flags", "fpcr", "fpsr"};

std::string general_name(uint32_t id, uint32_t size) {
  if (id > kSp || (size != 4 && size != 8)) {
    refuse_register(fmt::format("general register {} of {} bytes", id, size),
                    "there are 31 and sp, of 4 or 8 bytes");
  }
  if (id == kSp) return size == 8 ? "sp" : "wsp";
  return fmt::format("{}{}", size == 8 ? 'x' : 'w', id);
}

std::string vector_name(uint32_t id, uint32_t size) {
  if (id >= kVectorCount || !std::has_single_bit(size) || size > kNeonSize) {
    refuse_register(fmt::format("vector register {} of {} bytes", id, size),
                    "there are 32, of 1, 2, 4, 8 or 16 bytes");
  }
  return fmt::format("{}{}", "bhsdv"[std::countr_zero(size)], id);
}

std::string checked_name(const Register& reg) {
  if (reg.spill) general_name(reg.spill->base, 8);
  const uint32_t id = reg.spill ? 0 : reg.id;
  if (reg.bank == RegisterBank::general) return general_name(id, reg.size);
  if (reg.bank == RegisterBank::vector) return vector_name(id, reg.size);
  if (reg.bank == RegisterBank::pc && reg.size == 8) return "pc";
  if (reg.bank == RegisterBank::flags && reg.size == 8 && id <= kFpsr) return kFlagsNames[id];
  refuse_unknown(reg);
}

}  // namespace

RegisterModel make_register_model() {
  RegisterModel model{.checked_name = checked_name,
                      .flag_names = std::vector<std::string>(28),
                      .stack_pointer = kSp};
  model.flag_names.insert(model.flag_names.end(), {"V", "C", "Z", "N"});
  for (uint8_t id = 0; id < 32; ++id) {
    model.general_table.push_back({.id = id});
    model.floating_table.push_back({.bank = RegisterBank::vector, .id = id, .size = kNeonSize});
  }
  model.general_table.push_back({.bank = RegisterBank::pc});
  model.general_table.push_back({.bank = RegisterBank::flags});
  return model;
}

RegistersByName name_registers() {
  RegistersByName names = {{"pc", {.bank = RegisterBank::pc}},
                           {"nzcv", {.bank = RegisterBank::flags}},
                           {"fp", {.id = 29}},
                           {"lr", {.id = 30}}};
  for (const uint8_t id : {kNzcv, kFpcr, kFpsr}) {
    names[kFlagsNames[id]] = {.bank = RegisterBank::flags, .id = id};
  }
  for (uint8_t id = 0; id < 32; ++id) {
    for (const uint8_t size : {4, 8}) names[general_name(id, size)] = {.id = id, .size = size};
    for (const uint8_t size : {1, 2, 4, 8, 16}) {
      names[vector_name(id, size)] = {.bank = RegisterBank::vector, .id = id, .size = size};
    }
    names[fmt::format("q{}", id)] = {.bank = RegisterBank::vector, .id = id, .size = kNeonSize};
  }
  return names;
}

std::string_view architecture_name() { return "AArch64"; }
uint16_t elf_machine() { return EM_AARCH64; }

}  // namespace jitprobe::backend
