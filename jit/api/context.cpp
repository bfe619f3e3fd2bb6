// The functions of the C API that a callback uses.
#include <jitprobe/adapter.h>

#include <cstring>

#include "jit/api/status.h"
#include "jit/backend/backend.h"
#include "jit/backend/registers.h"
#include "jit/callbacks/hit.h"

using namespace jitprobe;

namespace {

void* low_bytes(jitprobe_context* context, const char* name, size_t size) {
  const Register& reg = register_named(required(name, "register's name"));
  if (size > reg.size) {
    throw Exception(fmt::format("{} has {} bytes, not {}", name, reg.size, size));
  }
  return backend::saved_register(*required(context, "context"), reg.bank, reg.id, reg.size);
}

template <typename T>
T* saved(jitprobe_context* context, RegisterBank bank, uint32_t id) {
  if (context == nullptr) return nullptr;
  return static_cast<T*>(backend::saved_register(*context, bank, id, sizeof(T)));
}

}  // namespace

void* jitprobe_context_register(jitprobe_context* context, uint8_t bank, uint32_t id, size_t size) {
  void* place = nullptr;
  guarded([&] {
    place = backend::saved_register(*required(context, "context"),
                                    to_enum(bank, RegisterBank::pc, "bank of registers"), id, size);
  });
  return place;
}

jitprobe_status jitprobe_read_register(jitprobe_context* context, const char* reg, void* value,
                                       size_t size) {
  return guarded(
      [&] { std::memcpy(required(value, "value"), low_bytes(context, reg, size), size); });
}

jitprobe_status jitprobe_write_register(jitprobe_context* context, const char* reg,
                                        const void* value, size_t size) {
  return guarded(
      [&] { std::memcpy(low_bytes(context, reg, size), required(value, "value"), size); });
}

uint64_t* jitprobe_context_pc(jitprobe_context* context) {
  return saved<uint64_t>(context, RegisterBank::pc, 0);
}

uint64_t* jitprobe_context_sp(jitprobe_context* context) {
  return saved<uint64_t>(context, RegisterBank::general, register_model().stack_pointer);
}

uint64_t* jitprobe_context_flags(jitprobe_context* context) {
  return saved<uint64_t>(context, RegisterBank::flags, 0);
}

uint32_t* jitprobe_context_fp_control(jitprobe_context* context) {
  return saved<uint32_t>(context, RegisterBank::flags, 1);
}

void jitprobe_report_exception(jitprobe_context* context, const char* what) {
  guarded([&] {
    report_exception(backend::site_of_context(*required(context, "context")),
                     required(what, "text"));
  });
}
