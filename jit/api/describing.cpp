// The functions of the C API that describe a probe.
#include <jitprobe/adapter.h>
#include <jitprobe/announce.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "jit/api/probe.h"
#include "jit/backend/registers.h"

using namespace jitprobe;
using LastItem = jitprobe_probe::LastItem;
using Setting = ShapeKey::Setting;

namespace {

static_assert(JITPROBE_CALLBACK == static_cast<int>(ProbeKind::callback) &&
              JITPROBE_F64 == static_cast<int>(ValueType::f64) &&
              JITPROBE_GDB == static_cast<int>(Tool::gdb) &&
              JITPROBE_ABOVE_EQUAL == static_cast<int>(Comparison::above_equal));

/// For what differs between the sites of one description.
jitprobe_status label(jitprobe_probe* probe, const auto& change) {
  if (status_of(probe) != JITPROBE_OK) return JITPROBE_ERROR;
  if (guarded([&] { change(*probe); }) == JITPROBE_OK) return JITPROBE_OK;
  probe->error.emplace();
  guarded([&] { *probe->error = jitprobe_error_message(); });
  return JITPROBE_ERROR;
}

jitprobe_status edit(jitprobe_probe* probe, const auto& change) {
  return label(probe, [&](jitprobe_probe& p) {
    p.description.reset();
    change(p);
  });
}

jitprobe_status set(jitprobe_probe* probe, Setting setting, uint32_t number = 0) {
  return edit(probe, [&](jitprobe_probe& p) { p.key.add(setting, number); });
}

jitprobe_status add_item(jitprobe_probe* probe, const auto& make_item) {
  return edit(probe, [&](jitprobe_probe& p) {
    const jitprobe_item& item = make_item();
    check_item_limits(++p.items, p.text_bytes += item.text.size);
    p.key.add(item);
    const bool is_text = static_cast<ItemKind>(item.kind) == ItemKind::text;
    if (is_text) p.texts.emplace_back(std::string_view(item.text.data, item.text.size));
    p.last_item = is_text ? LastItem::no_value : LastItem::value;
  });
}

jitprobe_status add_condition(jitprobe_probe* probe, const auto& make_condition) {
  return edit(probe, [&](jitprobe_probe& p) {
    const jitprobe_condition& condition = make_condition();
    to_enum(condition.comparison, Comparison::above_equal, "comparison");
    p.key.add(condition);
  });
}

/// Owns the user's data from the moment that it is handed over.
jitprobe_status adopt(jitprobe_probe* probe, const Closure& closure, const auto& take) {
  const Uncancellable uncancellable;
  const auto end = [](const Closure* ended) {
    if (ended->destroy != nullptr) ended->destroy(ended->user);
  };
  std::unique_ptr<const Closure, decltype(end)> unless_taken(&closure, end);
  return edit(probe, [&](jitprobe_probe& p) {
    auto copy = std::make_unique<const Closure>(closure);
    std::ignore = unless_taken.release();
    take(p, std::shared_ptr<const Closure>(copy.release(), [end](const Closure* ended) {
           end(std::unique_ptr<const Closure>(ended).get());
         }));
  });
}

void check_last_item(const jitprobe_probe& probe) {
  if (probe.last_item == LastItem::no_value) {
    throw Exception("add a register or memory first: only those have a name or a formatter");
  }
}

jitprobe_text to_text(const char* text, std::string_view what) {
  return {text, std::strlen(required(text, what))};
}

uint8_t to_type(jitprobe_type type) {
  return static_cast<uint8_t>(to_enum(type, ValueType::f64, "value type"));
}

jitprobe_register to_register(const char* name) {
  const Register& reg = register_named(required(name, "register's name"));
  return {.bank = static_cast<uint8_t>(reg.bank), .id = reg.id, .size = reg.size};
}

jitprobe_item item_of(ItemKind kind, uint32_t size = 0, jitprobe_type type = JITPROBE_U64) {
  return {.kind = static_cast<uint8_t>(kind), .type = to_type(type), .size = size};
}

jitprobe_item in_register(const char* name, jitprobe_item item = item_of(ItemKind::value)) {
  item.reg = to_register(name);
  return item;
}

jitprobe_item in_memory(const jitprobe_address& address, jitprobe_item item) {
  item.scale = static_cast<uint8_t>(std::clamp(address.scale, 1U, 255U));
  item.signed_index = address.signed_index != 0 ? 1 : 0;
  item.offset = address.offset;
  if (address.base != nullptr) item.reg = to_register(address.base);
  if (address.index != nullptr) item.index = to_register(address.index);
  return item;
}

/// To the C API, a mask of all bits on the flags is still a mask.
jitprobe_condition compare(jitprobe_item subject, jitprobe_comparison comparison, int64_t value,
                           uint64_t mask = Condition::kAllBits) {
  if (static_cast<RegisterBank>(subject.reg.bank) == RegisterBank::flags) mask &= UINT32_MAX;
  return {.subject = subject, .mask = mask, .comparison = comparison, .value = value};
}

}  // namespace

jitprobe_probe* jitprobe_probe_new(jitprobe_kind kind, const char* name) {
  jitprobe_probe* probe = nullptr;
  if (guarded([&] { probe = new jitprobe_probe; }) != JITPROBE_OK) return nullptr;
  edit(probe, [&](jitprobe_probe& p) {
    to_enum(kind, ProbeKind::callback, "kind of probe");
    p.key.add(Setting::kind, kind);
    if (name != nullptr) p.name = name;
  });
  return probe;
}

void jitprobe_probe_free(jitprobe_probe* probe) {
  std::optional<Uncancellable> for_destructors;
  if (probe != nullptr && (probe->callback || !probe->formatters.empty()))
    for_destructors.emplace();
  delete probe;
}

jitprobe_status jitprobe_set_name(jitprobe_probe* probe, const char* name) {
  return jitprobe_set_name_text(probe, name != nullptr ? to_text(name, "name") : jitprobe_text{});
}

jitprobe_status jitprobe_set_name_text(jitprobe_probe* probe, jitprobe_text name) {
  return label(probe, [&](jitprobe_probe& p) { p.name = std::string_view(name.data, name.size); });
}

jitprobe_status jitprobe_set_tag(jitprobe_probe* probe, uint64_t tag) {
  return label(probe, [&](jitprobe_probe& p) { p.tag = tag; });
}

jitprobe_status jitprobe_add_item(jitprobe_probe* probe, const jitprobe_item* item) {
  return add_item(probe, [&]() -> const jitprobe_item& { return *required(item, "item"); });
}

jitprobe_status jitprobe_add_text(jitprobe_probe* probe, const char* text) {
  return add_item(probe, [&] { return jitprobe_item{.text = to_text(text, "text")}; });
}

jitprobe_status jitprobe_add_register(jitprobe_probe* probe, const char* reg) {
  return add_item(probe, [&] { return in_register(reg); });
}

jitprobe_status jitprobe_add_lanes(jitprobe_probe* probe, const char* reg, jitprobe_type type) {
  return add_item(probe, [&] { return in_register(reg, item_of(ItemKind::lanes, 0, type)); });
}

jitprobe_status jitprobe_add_general_registers(jitprobe_probe* probe, uint32_t indentation) {
  return add_item(probe, [&] { return item_of(ItemKind::general_registers, indentation); });
}

jitprobe_status jitprobe_add_all_registers(jitprobe_probe* probe, uint32_t indentation) {
  return add_item(probe, [&] { return item_of(ItemKind::all_registers, indentation); });
}

jitprobe_status jitprobe_add_word(jitprobe_probe* probe, jitprobe_address address,
                                  jitprobe_type type) {
  return add_item(probe, [&] { return in_memory(address, item_of(ItemKind::word, 0, type)); });
}

jitprobe_status jitprobe_add_memory(jitprobe_probe* probe, jitprobe_address address,
                                    uint32_t size) {
  return add_item(probe, [&] { return in_memory(address, item_of(ItemKind::memory, size)); });
}

jitprobe_status jitprobe_add_string(jitprobe_probe* probe, jitprobe_address address,
                                    uint32_t max_size) {
  return add_item(probe, [&] { return in_memory(address, item_of(ItemKind::c_string, max_size)); });
}

jitprobe_status jitprobe_name_item(jitprobe_probe* probe, const char* name) {
  return edit(probe, [&](jitprobe_probe& p) {
    check_last_item(p);
    p.key.name_last_item(to_text(name, "item's name"));
  });
}

jitprobe_status jitprobe_format_item(jitprobe_probe* probe, jitprobe_formatter formatter,
                                     void* user, jitprobe_destructor destroy) {
  return adopt(probe, {.formatter = formatter, .user = user, .destroy = destroy},
               [&](jitprobe_probe& p, const auto& closure) {
                 required(formatter, "formatter");
                 check_last_item(p);
                 if (p.last_item == LastItem::formatted_value) p.formatters.pop_back();
                 p.formatters.push_back(closure);
                 p.key.add(Setting::formatter);
                 p.last_item = LastItem::formatted_value;
               });
}

jitprobe_status jitprobe_set_callback(jitprobe_probe* probe, jitprobe_callback callback, void* user,
                                      jitprobe_destructor destroy) {
  return adopt(probe, {.callback = callback, .user = user, .destroy = destroy},
               [&](jitprobe_probe& p, const auto& closure) {
                 required(callback, "callback");
                 if (!std::exchange(p.callback, closure)) p.key.add(Setting::callback);
               });
}

jitprobe_status jitprobe_set_mark_id(jitprobe_probe* probe, uint32_t id) {
  return edit(probe, [&](jitprobe_probe& p) { p.mark_id = id; });
}

jitprobe_status jitprobe_set_wasm_mark(jitprobe_probe* probe) {
  return set(probe, Setting::wasm_mark);
}

jitprobe_status jitprobe_set_role(jitprobe_probe* probe, uint32_t role) {
  return edit(probe, [&](jitprobe_probe& p) {
    to_enum(role, SiteRole::stack_switch, "role");
    p.key.add(Setting::role, role);
  });
}

jitprobe_status jitprobe_set_key(jitprobe_probe* probe, const char* reg) {
  return add_item(probe, [&] {
    jitprobe_item key = in_register(reg);
    key.role = static_cast<uint8_t>(ItemRole::key);
    return key;
  });
}

jitprobe_status jitprobe_set_every(jitprobe_probe* probe, uint32_t hits) {
  return set(probe, Setting::every, hits);
}

jitprobe_status jitprobe_set_untimed(jitprobe_probe* probe) { return set(probe, Setting::untimed); }

jitprobe_status jitprobe_add_clobber(jitprobe_probe* probe, const jitprobe_register* reg) {
  return edit(probe, [&](jitprobe_probe& p) { p.key.add_clobber(*required(reg, "register")); });
}

jitprobe_status jitprobe_allow_clobber(jitprobe_probe* probe, const char* reg) {
  return edit(probe, [&](jitprobe_probe& p) { p.key.add_clobber(to_register(reg)); });
}

jitprobe_status jitprobe_add_condition(jitprobe_probe* probe, const jitprobe_condition* condition) {
  return add_condition(probe, [&] { return *required(condition, "condition"); });
}

jitprobe_status jitprobe_set_condition(jitprobe_probe* probe, const char* reg,
                                       jitprobe_comparison comparison, int64_t value) {
  return add_condition(probe, [&] { return compare(in_register(reg), comparison, value); });
}

jitprobe_status jitprobe_set_mask_condition(jitprobe_probe* probe, const char* reg, uint64_t mask,
                                            jitprobe_comparison comparison, int64_t value) {
  return add_condition(probe, [&] { return compare(in_register(reg), comparison, value, mask); });
}

jitprobe_status jitprobe_set_register_condition(jitprobe_probe* probe, const char* reg,
                                                jitprobe_comparison comparison, const char* other) {
  return add_condition(probe, [&] {
    jitprobe_condition condition = compare(in_register(reg), comparison, 0);
    condition.other = to_register(other);
    return condition;
  });
}

jitprobe_status jitprobe_set_word_condition(jitprobe_probe* probe, jitprobe_address address,
                                            jitprobe_type type, jitprobe_comparison comparison,
                                            int64_t value) {
  return add_condition(probe, [&] {
    return compare(in_memory(address, item_of(ItemKind::word, 0, type)), comparison, value);
  });
}

jitprobe_status jitprobe_set_flags_condition(jitprobe_probe* probe,
                                             jitprobe_comparison comparison) {
  return add_condition(probe, [&] {
    return jitprobe_condition{
        .subject = in_register("flags"), .mask = Condition::kAllBits, .comparison = comparison};
  });
}
