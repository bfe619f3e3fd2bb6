#include "jit/backend/registers.h"

#include <fmt/format.h>

#include "jit/backend/backend.h"

namespace jitprobe {

// The tables are never freed: probes are also made while the program exits.

const RegisterModel& register_model() {
  static const auto* const model = new RegisterModel(backend::make_register_model());
  return *model;
}

const Register& register_named(std::string_view name) {
  static const auto* const names = new backend::RegistersByName(backend::name_registers());
  const auto found = names->find(name);
  if (found == names->end()) {
    refuse_register(
        name, fmt::format("{} has no general, vector or mask register of that name, in lower case",
                          backend::architecture_name()));
  }
  return found->second;
}

void refuse_register(std::string_view name, std::string_view reason) {
  throw Exception(fmt::format("can't capture {}: {}", name, reason));
}

void refuse_unknown(const Register& reg) {
  refuse_register(fmt::format("register {} of bank {} and {} bytes", reg.id,
                              static_cast<int>(reg.bank), reg.size),
                  fmt::format("{} has none such", backend::architecture_name()));
}

Exception no_general_register(uint32_t id) {
  return Exception{fmt::format(
      "there is no general register {}. If it is a virtual one, list it: probe({{reg}}, callback)",
      id)};
}

Exception no_vector_register(uint32_t id, size_t size) {
  return Exception{fmt::format("this CPU has no vector register {} of {} bytes", id, size)};
}

Exception no_flags_register(uint32_t id) {
  return Exception{fmt::format("there is no register {} beside the flags", id)};
}

Exception no_mask_register(uint32_t id) {
  return Exception{fmt::format("this CPU has no mask register {}", id)};
}

}  // namespace jitprobe
