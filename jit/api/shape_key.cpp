#include "jit/api/shape_key.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "probes/shape.h"

namespace jitprobe {
namespace {

enum class Entry : uint8_t { setting, item, item_name, condition, clobber };

struct Sizer {
  size_t size = 0;

  void operator()(const auto&... numbers) { size += (sizeof numbers + ...); }
  void operator()(const jitprobe_text& text) {
    if (text.size > kMaxTextBytes) check_item_limits(0, text.size);
    size += sizeof(uint32_t) + text.size;
  }
};

struct Writer {
  char* at;

  void operator()(const auto&... numbers) {
    ((std::memcpy(at, &numbers, sizeof numbers), at += sizeof numbers), ...);
  }
  void operator()(const jitprobe_text& text) {
    (*this)(static_cast<uint32_t>(text.size));
    if (text.size > 0) at = std::copy_n(text.data, text.size, at);
  }
};

/// `write` is called twice: to measure, and to write.
[[gnu::flatten]] void append(ShapeKey::Bytes& bytes, Entry entry, const auto& write) {
  Sizer sizer;
  write(sizer);
  const size_t end = bytes.size();
  bytes.resize(end + sizeof entry + sizer.size);
  Writer writer{bytes.data() + end};
  writer(entry);
  write(writer);
}

struct Reader {
  std::string_view bytes;

  template <typename... Numbers>
  void operator()(Numbers&... numbers) {
    (std::memcpy(&numbers, take(sizeof numbers), sizeof numbers), ...);
  }
  void operator()(jitprobe_text& text) {
    uint32_t size = 0;
    (*this)(size);
    text = {take(size), size};
  }

  const char* take(size_t size) { return std::exchange(bytes, bytes.substr(size)).data(); }
};

// Each part is described once, for both directions, and by no more than counts for it.

template <typename T, typename Part>
concept Is = std::same_as<std::remove_const_t<T>, Part>;

void transfer(auto& io, Is<jitprobe_register> auto& reg) {
  io(reg.bank, reg.id, reg.size, reg.spilled);
  if (reg.spilled != 0) io(reg.offset);
  io(reg.name);
}

void transfer(auto& io, Is<jitprobe_item> auto& item) {
  io(item.kind, item.role);
  if (static_cast<ItemKind>(item.kind) == ItemKind::text) return;
  io(item.type, item.size);
  io(item.text);
  transfer(io, item.reg);
  if (static_cast<ItemKind>(item.kind) < ItemKind::word) return;
  io(item.scale, item.signed_index, item.anchor, item.offset);
  transfer(io, item.index);
}

void transfer(auto& io, Is<jitprobe_condition> auto& condition) {
  transfer(io, condition.subject);
  io(condition.mask, condition.comparison, condition.value);
  transfer(io, condition.other);
}

template <typename Part>
Part read(Reader& reader) {
  Part part{};
  transfer(reader, part);
  return part;
}

Register to_register(const jitprobe_register& from) {
  Register reg{.bank = static_cast<RegisterBank>(from.bank),
               .id = from.id,
               .size = from.size,
               .name = {from.name.data, from.name.size}};
  if (from.spilled != 0) reg.spill = Spill{std::exchange(reg.id, 0), from.offset};
  return reg;
}

std::optional<Register> to_optional(const jitprobe_register& from) {
  return from.size != 0 ? std::optional(to_register(from)) : std::nullopt;
}

Item to_item(const jitprobe_item& from) {
  return {.kind = static_cast<ItemKind>(from.kind),
          .text = std::string(std::string_view(from.text.data, from.text.size)),
          .reg = to_register(from.reg),
          .address = {.base = to_optional(from.reg),
                      .index = to_optional(from.index),
                      .scale = from.scale,
                      .signed_index = from.signed_index != 0,
                      .offset = from.offset,
                      .anchor = from.anchor},
          .size = from.size,
          .type = static_cast<ValueType>(from.type),
          .role = static_cast<ItemRole>(from.role)};
}

Condition to_condition(const jitprobe_condition& from) {
  Item subject = to_item(from.subject);
  return {.reg = std::move(subject.reg),
          .comparison = static_cast<Comparison>(from.comparison),
          .value = from.value,
          .mask = from.mask,
          .other = to_optional(from.other),
          .address = subject.kind == ItemKind::word ? std::optional(subject.address) : std::nullopt,
          .type = subject.type};
}

void apply_setting(Reader& reader, Probe& probe) {
  ShapeKey::Setting setting{};
  uint32_t number = 0;
  reader(setting, number);
  switch (setting) {
    using enum ShapeKey::Setting;
    case kind: probe.kind = static_cast<ProbeKind>(number); break;
    case every: probe.every = number; break;
    case role: probe.role = static_cast<SiteRole>(number); break;
    case untimed: probe.timed = false; break;
    case wasm_mark: probe.mark_source = MarkSource::wasm; break;
    case callback: probe.callback = [](Context&) {}; break;
    case formatter: probe.items.back().formatter = [](uint64_t) { return std::string(); }; break;
  }
}

}  // namespace

void ShapeKey::add(Setting setting, uint32_t number) {
  append(bytes_, Entry::setting, [&](auto& io) { io(setting, number); });
}

void ShapeKey::add(const jitprobe_item& item) {
  append(bytes_, Entry::item, [&](auto& io) { transfer(io, item); });
}

void ShapeKey::add(const jitprobe_condition& condition) {
  append(bytes_, Entry::condition, [&](auto& io) { transfer(io, condition); });
}

void ShapeKey::add_clobber(const jitprobe_register& reg) {
  append(bytes_, Entry::clobber, [&](auto& io) { transfer(io, reg); });
}

void ShapeKey::name_last_item(const jitprobe_text& name) {
  append(bytes_, Entry::item_name, [&](auto& io) { io(name); });
}

Probe ShapeKey::to_probe() const {
  Probe probe;
  for (Reader reader{bytes()}; !reader.bytes.empty();) {
    Entry entry{};
    reader(entry);
    switch (entry) {
      case Entry::setting: apply_setting(reader, probe); break;
      case Entry::item: probe.items.push_back(to_item(read<jitprobe_item>(reader))); break;
      case Entry::item_name: {
        jitprobe_text name{};
        reader(name);
        probe.items.back().text.assign(name.data, name.size);
        break;
      }
      case Entry::condition: {
        Condition condition = to_condition(read<jitprobe_condition>(reader));
        probe.condition = probe.condition ? std::move(*probe.condition) && std::move(condition)
                                          : std::move(condition);
        break;
      }
      case Entry::clobber:
        probe.clobbers.push_back(to_register(read<jitprobe_register>(reader)));
        break;
    }
  }
  return probe;
}

}  // namespace jitprobe
