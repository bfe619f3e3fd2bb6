#include "jit/orc/plan.h"

#include <fmt/format.h>

#include <cstring>

#include "jit/orc/architecture.h"

namespace jitprobe::orc {
namespace {

[[noreturn]] void refuse_plan() {
  throw Exception("a probe's description is damaged: make the module again with this jitprobe");
}

struct Writer {
  std::string bytes;

  void number(const auto& value) {
    const auto wide = static_cast<uint32_t>(value);
    bytes.append(reinterpret_cast<const char*>(&wide), sizeof wide);
  }
  void halves(const auto& low, const auto& high) {
    number(static_cast<uint32_t>(low) | static_cast<uint32_t>(high) << 16);
  }
  void text(const std::string& value) {
    number(value.size());
    bytes += value;
  }
  void length(const std::vector<Item>& items) { number(items.size()); }
  void presence(const auto& optional) { number(optional.has_value()); }
};

struct Reader {
  std::string_view bytes;

  std::string_view take(size_t size) {
    if (size > bytes.size()) refuse_plan();
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return taken;
  }
  uint32_t next() {
    uint32_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  template <typename T>
  void number(T& value) {
    value = static_cast<T>(next());
  }
  template <typename Low, typename High>
  void halves(Low& low, High& high) {
    const uint32_t both = next();
    low = static_cast<Low>(both & UINT16_MAX);
    high = static_cast<High>(both >> 16);
  }
  void text(std::string& value) { value = take(next()); }
  void length(std::vector<Item>& items) {
    const uint32_t count = next();
    if (count > bytes.size()) refuse_plan();
    items.resize(count);
  }
  void presence(auto& optional) {
    if (next() != 0) optional.emplace();
  }
};

/// The one list of what a plan holds, for both directions.
void transfer(auto& stream, auto& plan) {
  stream.halves(plan.kind, plan.role);
  stream.text(plan.name);
  stream.number(plan.mark_id);
  stream.length(plan.items);
  for (auto& item : plan.items) {
    stream.halves(item.kind, item.role);
    stream.text(item.text);
    stream.number(item.size);
    stream.number(item.type);
    stream.number(item.reg.bank);
    stream.number(item.reg.id);
    stream.number(item.reg.size);
    stream.presence(item.reg.virtual_id);
    stream.presence(item.address.base);
  }
}

Register register_at(const Place& place, Register wanted) {
  wanted.virtual_id.reset();
  if (place.kind == Place::Kind::in_frame) {
    wanted.spill = Spill{.base = architecture::from_dwarf(place.dwarf_register).id,
                         .offset = static_cast<int32_t>(place.number)};
    return wanted;
  }
  Register found = architecture::from_dwarf(place.dwarf_register, place.number);
  found.size = wanted.size;
  return found;
}

Address address_at(const Place& place) {
  if (place.kind == Place::Kind::constant) return {.offset = place.number};
  if (place.kind == Place::Kind::frame_address) {
    return {.base = architecture::from_dwarf(place.dwarf_register), .offset = place.number};
  }
  return {.base = register_at(place, {})};
}

std::string integer_text(uint64_t bits, uint32_t size) {
  const uint32_t unused = 64 - (8 * size);
  return fmt::format("0x{:x} {}", bits << unused >> unused,
                     static_cast<int64_t>(bits << unused) >> unused);
}

// Constants and frame addresses get a register when they are seen in the IR. Those that come here
// were found by the code generator.
void place_value(Item& item, const Place& place) {
  if (place.kind == Place::Kind::constant) {
    const std::string value = item.reg.bank == RegisterBank::general
                                  ? integer_text(place.number, item.reg.size)
                                  : "undefined";
    item = {.text = fmt::format("{}:<{}>", item.text, value)};
  } else if (place.kind == Place::Kind::frame_address) {
    item.reg = architecture::from_dwarf(place.dwarf_register);
    item.formatter = [offset = place.number](uint64_t base) {
      return integer_text(base + offset, sizeof base);
    };
  } else {
    item.reg = register_at(place, item.reg);
  }
}

}  // namespace

std::string encode_plan(const Probe& plan) {
  Writer writer;
  transfer(writer, plan);
  return std::move(writer.bytes);
}

Probe decode_plan(std::string_view bytes) {
  Reader reader{bytes};
  Probe plan;
  transfer(reader, plan);
  return plan;
}

void place_values(Probe& plan, std::span<const Place> places) {
  size_t index = 0;
  for (Item& item : plan.items) {
    if (!item.address.base && !item.reg.virtual_id) continue;
    if (index == places.size()) refuse_plan();
    Place place = places[index];
    if (index++ >= kMostValuesInPlace) {
      if (place.kind != Place::Kind::frame_address) refuse_plan();
      place.kind = Place::Kind::in_frame;
    }
    if (item.address.base) {
      item.address = address_at(place);
    } else {
      place_value(item, place);
    }
  }
  if (index != places.size()) refuse_plan();
}

}  // namespace jitprobe::orc
