// Hands a description to the C API.
#pragma once

#include <jitprobe/description.h>
#include <jitprobe/detail/calls.h>

#include <array>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <utility>

namespace jitprobe::detail {

inline jitprobe_register to_c(const Register& reg) {
  if (reg.virtual_id && !reg.spill) {
    throw Exception("can't capture a virtual register: its place is not known");
  }
  return {.bank = static_cast<uint8_t>(reg.bank),
          .id = reg.spill ? reg.spill->base : reg.id,
          .size = reg.size,
          .spilled = static_cast<uint8_t>(reg.spill.has_value()),
          .offset = reg.spill ? reg.spill->offset : 0,
          .name = to_c(reg.name)};
}

inline jitprobe_register to_c(const std::optional<Register>& reg) {
  return reg ? to_c(*reg) : jitprobe_register{};
}

/// It names each member, since to clear an item first would take as long as all the rest.
inline jitprobe_item to_c(ItemKind kind, ValueType type, uint32_t size,
                          const jitprobe_register& reg, std::string_view text = {}) {
  return {.kind = static_cast<uint8_t>(kind),
          .type = static_cast<uint8_t>(type),
          .scale = 1,
          .signed_index = 0,
          .size = size,
          .offset = 0,
          .anchor = 0,
          .role = 0,
          .reg = reg,
          .index = {0, 0, 0, 0, 0, {nullptr, 0}},
          .text = to_c(text)};
}

inline void set_address(jitprobe_item& item, const Address& address) {
  if (address.label && address.anchor == 0) {
    throw Exception("can't capture memory at a label: give it to its emitter's MacroAssembler");
  }
  item.scale = address.scale;
  item.signed_index = address.signed_index ? 1 : 0;
  item.offset = address.offset;
  item.anchor = address.anchor;
  item.reg = to_c(address.base);
  item.index = to_c(address.index);
}

/// For a catch block. It lets through what unwinds a thread that is cancelled.
inline std::string describe_exception() {
  if (!std::current_exception()) throw;
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

inline void run_callback(void* callback, jitprobe_context* state) {
  try {
    Context context(state);
    (*static_cast<Callback*>(callback))(context);
  } catch (...) {
    jitprobe_report_exception(state, describe_exception().c_str());
  }
}

inline int run_formatter(void* formatter, uint64_t bits, char* out, size_t capacity) {
  std::string text;
  try {
    text = (*static_cast<ValueFormatter*>(formatter))(bits);
  } catch (...) {
    text = "the formatter threw: " + describe_exception();
  }
  const size_t copied = text.copy(out, capacity - 1);
  out[copied] = '\0';
  return static_cast<int>(copied < text.size() ? capacity : copied);
}

template <typename T>
void destroy(void* closure) {
  delete static_cast<T*>(closure);
}

/// The first error of its calls is thrown by whichever makes a site.
class ProbeWriter {
 public:
  ProbeWriter(ProbeKind kind, std::string_view name)
      : probe_(jitprobe_probe_new(static_cast<jitprobe_kind>(kind), nullptr)) {
    jitprobe_set_name_text(get(), to_c(name));
  }

  explicit ProbeWriter(Probe probe) : ProbeWriter(probe.kind, probe.name) {
    add_settings(probe);
    for (const Item& item : probe.items) add(item);
    if (probe.role != SiteRole::plain) jitprobe_set_role(get(), static_cast<uint32_t>(probe.role));
    if (probe.mark_id != 0) jitprobe_set_mark_id(get(), probe.mark_id);
    if (probe.mark_source == MarkSource::wasm) jitprobe_set_wasm_mark(get());
    if (probe.callback) {
      jitprobe_set_callback(get(), run_callback, new Callback(std::move(probe.callback)),
                            destroy<Callback>);
    }
  }

  /// What a MacroAssembler holds between probes.
  void add_settings(const Probe& probe) {
    if (!probe.timed) jitprobe_set_untimed(get());
    if (probe.every != 1) jitprobe_set_every(get(), probe.every);
    if (probe.tag) jitprobe_set_tag(get(), *probe.tag);
    if (probe.condition) add(*probe.condition);
    for (const Register& dead : probe.clobbers) {
      const jitprobe_register reg = to_c(dead);
      jitprobe_add_clobber(get(), &reg);
    }
  }

  void add(const Register& value) {
    const jitprobe_item item = to_c(ItemKind::value, ValueType::u64, 0, to_c(value));
    jitprobe_add_item(get(), &item);
  }

  void add(const Item& from) {
    jitprobe_item item = to_c(from.kind, from.type, from.size, {}, from.text);
    item.role = static_cast<uint8_t>(from.role);
    if (from.kind >= ItemKind::word) set_address(item, from.address);
    if (from.kind == ItemKind::value || from.kind == ItemKind::lanes) item.reg = to_c(from.reg);
    jitprobe_add_item(get(), &item);
    if (from.formatter) {
      jitprobe_format_item(get(), run_formatter, new ValueFormatter(from.formatter),
                           destroy<ValueFormatter>);
    }
  }

  /// The bytes of a new site, until the next call.
  std::span<const uint8_t> emit() {
    size_t size = 0;
    succeed(jitprobe_emit(get(), site_.data(), site_.size(), &size));
    return {site_.data(), size};
  }

  jitprobe_probe* get() const { return probe_.get(); }

 private:
  struct Free {
    void operator()(jitprobe_probe* probe) const { jitprobe_probe_free(probe); }
  };

  void add(const Condition& from) {
    jitprobe_condition condition{};
    condition.subject.kind = static_cast<uint8_t>(from.address ? ItemKind::word : ItemKind::value);
    condition.subject.type = static_cast<uint8_t>(from.type);
    condition.subject.reg = to_c(from.reg);
    if (from.address) set_address(condition.subject, *from.address);
    condition.mask = from.mask;
    condition.comparison = static_cast<jitprobe_comparison>(from.comparison);
    condition.value = from.value;
    condition.other = to_c(from.other);
    jitprobe_add_condition(get(), &condition);
    for (const Condition& further : from.also) add(further);
  }

  std::unique_ptr<jitprobe_probe, Free> probe_;
  std::array<uint8_t, JITPROBE_SITE_CAPACITY> site_{};
};

}  // namespace jitprobe::detail
