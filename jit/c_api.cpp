// The functions of <jitprobe/jitprobe.h>, on top of the C++ ones.
#include <jitprobe/announce.h>
#include <jitprobe/jitprobe.h>
#include <jitprobe/probe.h>
#include <jitprobe/session.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "jit/backend.h"
#include "jit/registers.h"
#include "probes/capture.h"
#include "runtime/format.h"

using namespace jitprobe;

namespace {

static_assert(JITPROBE_CALLBACK == static_cast<int>(ProbeKind::callback) &&
              JITPROBE_F64 == static_cast<int>(ValueType::f64) &&
              JITPROBE_GDB == static_cast<int>(Tool::gdb) &&
              JITPROBE_ABOVE_EQUAL == static_cast<int>(Comparison::above_equal));

/// Of a fixed size, so that reporting an error can't fail.
using Message = std::array<char, 512>;
thread_local Message last_error;

jitprobe_status fail(std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return JITPROBE_ERROR;
}

jitprobe_status guarded(auto action) noexcept {
  try {
    action();
    return JITPROBE_OK;
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}

template <typename T>
T* required(T* pointer, std::string_view what) {
  if (pointer == nullptr) throw Exception(fmt::format("the {} is null", what));
  return pointer;
}

template <typename Enum>
Enum to_enum(uint32_t number, Enum last, std::string_view what) {
  if (number > static_cast<uint32_t>(last)) {
    throw Exception(fmt::format("there is no {} {}", what, number));
  }
  return static_cast<Enum>(number);
}

ValueType to_type(jitprobe_type type) { return to_enum(type, ValueType::f64, "value type"); }

Register to_register(const char* name) { return register_named(required(name, "register's name")); }

Address to_address(const jitprobe_address& from) {
  Address address{.scale = static_cast<uint8_t>(std::clamp(from.scale, 1U, 255U)),
                  .signed_index = from.signed_index != 0,
                  .offset = from.offset};
  if (from.base != nullptr) address.base = to_register(from.base);
  if (from.index != nullptr) address.index = to_register(from.index);
  return address;
}

/// Owns the user's data from the moment that it is handed over.
auto adopt(void* user, jitprobe_destructor destroy) noexcept {
  auto release = [user, destroy](const void* /*owner*/) {
    if (destroy != nullptr) destroy(user);
  };
  // `user` may be null, and still has its destructor called.
  return std::unique_ptr<const void, decltype(release)>(&last_error, release);
}

std::string run_formatter(jitprobe_formatter formatter, void* user, uint64_t bits) {
  std::string text(128, '\0');
  int size = formatter(user, bits, text.data(), text.size());
  if (std::cmp_greater_equal(size, text.size())) {
    text.resize(std::min<size_t>(size, format::kMaxValueBytes) + 1);
    size = formatter(user, bits, text.data(), text.size());
  }
  if (size < 0) return "the formatter failed";
  text.resize(std::min<size_t>(size, text.size() - 1));
  return text;
}

Context* to_context(jitprobe_context* context) { return reinterpret_cast<Context*>(context); }

void* low_bytes(jitprobe_context* context, const char* name, size_t size) {
  const Register reg = to_register(name);
  if (size > reg.size) {
    throw Exception(fmt::format("{} has {} bytes, not {}", name, reg.size, size));
  }
  return saved_register(reg, *required(to_context(context), "context"), reg.size);
}

jitprobe_status switch_probes(auto change, const char* pattern, size_t* matched) {
  return guarded([&] {
    const size_t count = change(required(pattern, "pattern"));
    if (matched != nullptr) *matched = count;
  });
}

}  // namespace

struct jitprobe_probe {  // NOLINT(readability-identifier-naming)
  Probe probe;
  std::optional<Message> error;
};

namespace {

jitprobe_status status_of(const jitprobe_probe* probe) {
  if (probe == nullptr) return fail("the probe is null");
  return probe->error ? fail(probe->error->data()) : JITPROBE_OK;
}

jitprobe_status edit(jitprobe_probe* probe, auto change) {
  if (status_of(probe) != JITPROBE_OK) return JITPROBE_ERROR;
  const jitprobe_status status = guarded([&] { change(probe->probe); });
  if (status != JITPROBE_OK) probe->error = last_error;
  return status;
}

jitprobe_status add(jitprobe_probe* probe, auto make_item) {
  return edit(probe, [&](Probe& p) { p.items.push_back(make_item()); });
}

Item& last_value(Probe& probe) {
  if (probe.items.empty() || probe.items.back().kind == ItemKind::text) {
    throw Exception("add a register or memory first: only those have a name or a formatter");
  }
  return probe.items.back();
}

}  // namespace

const char* jitprobe_error_message() { return last_error.data(); }

jitprobe_probe* jitprobe_probe_new(jitprobe_kind kind, const char* name) {
  jitprobe_probe* probe = nullptr;
  if (guarded([&] { probe = new jitprobe_probe; }) != JITPROBE_OK) return nullptr;
  edit(probe, [&](Probe& p) {
    p.kind = to_enum(kind, ProbeKind::callback, "kind of probe");
    if (name != nullptr) p.name = name;
  });
  return probe;
}

void jitprobe_probe_free(jitprobe_probe* probe) { delete probe; }

jitprobe_status jitprobe_add_text(jitprobe_probe* probe, const char* text) {
  return add(probe, [&] { return Item{.text = required(text, "text")}; });
}

jitprobe_status jitprobe_add_register(jitprobe_probe* probe, const char* reg) {
  return add(probe, [&] { return Item{.kind = ItemKind::value, .reg = to_register(reg)}; });
}

jitprobe_status jitprobe_add_lanes(jitprobe_probe* probe, const char* reg, jitprobe_type type) {
  return add(probe, [&] {
    return Item{.kind = ItemKind::lanes, .reg = to_register(reg), .type = to_type(type)};
  });
}

jitprobe_status jitprobe_add_general_registers(jitprobe_probe* probe, uint32_t indentation) {
  return add(probe, [&] { return GeneralRegisters(indentation); });
}

jitprobe_status jitprobe_add_all_registers(jitprobe_probe* probe, uint32_t indentation) {
  return add(probe, [&] { return AllRegisters(indentation); });
}

jitprobe_status jitprobe_add_word(jitprobe_probe* probe, jitprobe_address address,
                                  jitprobe_type type) {
  return add(probe, [&] {
    return Item{.kind = ItemKind::word, .address = to_address(address), .type = to_type(type)};
  });
}

jitprobe_status jitprobe_add_memory(jitprobe_probe* probe, jitprobe_address address,
                                    uint32_t size) {
  return add(probe, [&] {
    return Item{.kind = ItemKind::memory, .address = to_address(address), .size = size};
  });
}

jitprobe_status jitprobe_add_string(jitprobe_probe* probe, jitprobe_address address,
                                    uint32_t max_size) {
  return add(probe, [&] {
    return Item{.kind = ItemKind::c_string, .address = to_address(address), .size = max_size};
  });
}

jitprobe_status jitprobe_name_item(jitprobe_probe* probe, const char* name) {
  return edit(probe, [&](Probe& p) { last_value(p).text = required(name, "item's name"); });
}

jitprobe_status jitprobe_format_item(jitprobe_probe* probe, jitprobe_formatter formatter,
                                     void* user, jitprobe_destructor destroy) {
  auto owned = adopt(user, destroy);
  return edit(probe, [&](Probe& p) {
    required(formatter, "formatter");
    last_value(p).formatter = [=, owner = std::shared_ptr<const void>(std::move(owned))](
                                  uint64_t bits) { return run_formatter(formatter, user, bits); };
  });
}

jitprobe_status jitprobe_set_mark_id(jitprobe_probe* probe, uint32_t id) {
  return edit(probe, [&](Probe& p) { p.mark_id = id; });
}

jitprobe_status jitprobe_set_callback(jitprobe_probe* probe, jitprobe_callback callback, void* user,
                                      jitprobe_destructor destroy) {
  auto owned = adopt(user, destroy);
  return edit(probe, [&](Probe& p) {
    required(callback, "callback");
    p.callback = [=, owner = std::shared_ptr<const void>(std::move(owned))](Context& context) {
      callback(user, reinterpret_cast<jitprobe_context*>(&context));
    };
  });
}

jitprobe_status jitprobe_set_condition(jitprobe_probe* probe, const char* reg,
                                       jitprobe_comparison comparison, int64_t value) {
  return edit(probe, [&](Probe& p) {
    const Comparison how = to_enum(comparison, Comparison::above_equal, "comparison");
    p.condition = Condition{to_register(reg), how, value};
  });
}

jitprobe_status jitprobe_set_every(jitprobe_probe* probe, uint32_t hits) {
  return edit(probe, [&](Probe& p) { p.every = hits; });
}

jitprobe_status jitprobe_set_untimed(jitprobe_probe* probe) {
  return edit(probe, [](Probe& p) { p.timed = false; });
}

size_t jitprobe_site_size() { return backend::site_size(); }

jitprobe_status jitprobe_emit(const jitprobe_probe* probe, void* buffer, size_t capacity,
                              size_t* size) {
  size_t unwanted = 0;
  size_t& result = size != nullptr ? *size : unwanted;
  result = 0;
  if (status_of(probe) != JITPROBE_OK) return JITPROBE_ERROR;
  if (capacity < backend::site_size()) {
    result = backend::site_size();
    guarded([&] {
      throw Exception(
          fmt::format("a site takes {} bytes, and the buffer has {}", result, capacity));
    });
    return JITPROBE_BUFFER_TOO_SMALL;
  }
  return guarded([&] {
    auto* const bytes = static_cast<uint8_t*>(required(buffer, "buffer"));
    result = std::ranges::copy(emit_probe(probe->probe), bytes).out - bytes;
  });
}

jitprobe_status jitprobe_register_code(const void* code, size_t size, const char* name) {
  return guarded([&] { register_code(code, size, required(name, "code's name")); });
}

jitprobe_status jitprobe_release_code(const void* code) {
  return guarded([&] { release_code(code); });
}

jitprobe_status jitprobe_announce_code_to(jitprobe_tool tool) {
  return guarded([&] { announce_code_to(to_enum(tool, Tool::gdb, "tool")); });
}

jitprobe_status jitprobe_enable_probes(const char* pattern, size_t* matched) {
  return switch_probes(enable_probes, pattern, matched);
}

jitprobe_status jitprobe_disable_probes(const char* pattern, size_t* matched) {
  return switch_probes(disable_probes, pattern, matched);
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
  return context != nullptr ? &to_context(context)->pc() : nullptr;
}

uint64_t* jitprobe_context_sp(jitprobe_context* context) {
  return context != nullptr ? &to_context(context)->sp() : nullptr;
}

uint64_t* jitprobe_context_flags(jitprobe_context* context) {
  return context != nullptr ? &to_context(context)->flags() : nullptr;
}

uint32_t* jitprobe_context_fp_control(jitprobe_context* context) {
  return context != nullptr ? &to_context(context)->fp_control() : nullptr;
}

jitprobe_status jitprobe_session_start(const char* path, const jitprobe_session_options* options,
                                       jitprobe_session** session) {
  return guarded([&] {
    *required(session, "place for the session") = nullptr;
    if (options != nullptr && options->struct_size != sizeof *options) {
      throw Exception(fmt::format("the options' struct_size is {}, and this library knows only {}",
                                  options->struct_size, sizeof *options));
    }
    const SessionOptions known{.ring_bytes = options != nullptr ? options->ring_bytes : 0};
    *session = reinterpret_cast<jitprobe_session*>(new Session(required(path, "path"), known));
  });
}

void jitprobe_session_end(jitprobe_session* session) { delete reinterpret_cast<Session*>(session); }

int jitprobe_is_recording() { return is_recording() ? 1 : 0; }

jitprobe_status jitprobe_report_loss(const char* reason) {
  return guarded([&] { report_loss(required(reason, "reason")); });
}
