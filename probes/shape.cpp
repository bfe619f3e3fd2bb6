#include "probes/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "runtime/format.h"

namespace jitprobe {
namespace {

constexpr size_t kMaxConditions = 64;
constexpr uint32_t kMaxIndentation = 200;

bool is_general(const Register& reg) {
  return reg.bank == RegisterBank::general || reg.bank == RegisterBank::general_high_byte;
}

bool is_flags(const Register& reg) { return reg.bank == RegisterBank::flags && reg.id == 0; }

uint64_t low_bits(uint64_t value, int bits) { return value << (64 - bits) >> (64 - bits); }

/// As text. Throws unless it means what it says at this width.
std::string constant_of(const Condition& condition, std::string_view name, int bits) {
  const int64_t value = condition.value;
  if (bits < 64 && (value >> bits > 0 || value >> (bits - 1) < -1)) {
    throw Exception(
        fmt::format("can't compare {} with {}: it has only {} bits", name, value, bits));
  }
  if (condition.comparison >= Comparison::below) return fmt::to_string(low_bits(value, bits));
  if (condition.comparison >= Comparison::less && value >> (bits - 1) > 0) {
    throw Exception(fmt::format(
        "can't compare {} with {} as signed numbers of {} bits: make the constant unsigned", name,
        value, bits));
  }
  return fmt::to_string(value);
}

FieldKind kind_of_value(const Register& reg) {
  if (is_flags(reg)) return FieldKind::bits;
  if (reg.bank != RegisterBank::vector) return FieldKind::integer;
  if (reg.size < 4) return FieldKind::integer;
  if (reg.size == 4) return FieldKind::lanes;  // one float
  return reg.size <= 16 ? FieldKind::real : FieldKind::vector;
}

class Layout {
 public:
  Layout(Shape& shape, const RegisterModel& model) : shape_(shape), model_(model) {}

  void add(Item item) {
    first_of_item_ = true;
    if (item.type > ValueType::f64) throw Exception("an item has an unknown value type");
    if (item.formatter && item.kind != ItemKind::value && item.kind != ItemKind::word) {
      throw Exception("a formatter takes a register or a MemWord");
    }
    if (item.role != ItemRole::value) check_role(item);
    if (item.kind != ItemKind::loaded_word) check_words_are_whole();
    switch (item.kind) {
      case ItemKind::text: add_text(std::move(item.text)); return;
      case ItemKind::value: add_value(std::move(item)); return;
      case ItemKind::lanes: add_lanes(item); return;
      case ItemKind::general_registers: add_table(item.size, false); return;
      case ItemKind::all_registers: add_table(item.size, true); return;
      case ItemKind::word:
        item.size = size_of(item.type);
        add_memory(FieldKind::word, item);
        return;
      case ItemKind::memory: add_memory(FieldKind::memory, item); return;
      case ItemKind::c_string: add_memory(FieldKind::c_string, item); return;
      case ItemKind::loaded_word: add_part_of_word(item); return;
    }
    throw Exception("an item is of an unknown kind");
  }

  void add(Condition condition) {
    std::vector<Condition> further = std::exchange(condition.also, {});
    std::string& text = shape_.definition.condition;
    text += (text.empty() ? "" : " && ") + describe(condition);
    if (shape_.conditions.size() == kMaxConditions || text.size() > kMaxConditionText) {
      throw Exception(fmt::format("a probe has at most {} conditions, of {} characters in all",
                                  kMaxConditions, kMaxConditionText));
    }
    shape_.conditions.push_back(std::move(condition));
    for (Condition& each : further) add(std::move(each));
  }

  /// Call it last. What the probe reads stays alive for it, and a callback may read anything.
  void finish(const std::vector<Register>& dead) {
    check_words_are_whole();
    // The fields no longer move, so each capture can point to its own.
    auto capture = shape_.captures.begin();
    for (const Field& field : shape_.definition.fields) {
      if (field.kind == FieldKind::text) continue;
      for (capture++->field = &field; capture != shape_.captures.end() &&
                                      capture->offset < field.offset + field.stored_size();) {
        capture++->field = &field;
      }
    }
    for (const Register& reg : dead) {
      check_dead(reg);
      if (shape_.calls_back) continue;
      if (reg.bank == RegisterBank::general) shape_.dead_registers |= (1U << reg.id) & ~read_;
      if (is_flags(reg)) shape_.flags_are_dead = !shape_.reads_flags;
    }
  }

 private:
  void check_words_are_whole() const {
    if (next_part_of_word_ != 0) throw Exception("a loaded word takes three items in a row");
  }

  void check_role(const Item& item) const {
    const SiteDefinition& definition = shape_.definition;
    const bool is_integer = item.kind == ItemKind::word
                                ? item.type < ValueType::f32
                                : item.kind == ItemKind::value && is_general(item.reg);
    if (item.role > ItemRole::frame || !is_integer || item.formatter) {
      throw Exception("a key or a frame is a general register, or an integer in memory");
    }
    if (item.role != ItemRole::key) return;
    if (definition.kind != ProbeKind::begin && definition.kind != ProbeKind::end) {
      throw Exception("only a begin or an end has a key");
    }
    if (definition.field_with(ItemRole::key) != nullptr) throw Exception("a slice has one key");
  }

  void check_dead(const Register& reg) const {
    const std::string name = model_.checked_name(reg);
    if (reg.spill || reg.bank == RegisterBank::pc ||
        (is_general(reg) && (reg.size < 4 || reg.id == model_.stack_pointer))) {
      throw Exception(fmt::format(
          "can't clobber {}: name the flags, or a whole register other than the stack pointer",
          name));
    }
  }

  std::string describe(const Condition& condition) {
    static constexpr std::array kOperators = {"==", "!=", "<",   "<=", ">",
                                              ">=", "<u", "<=u", ">u", ">=u"};
    const std::string name =
        condition.address ? name_of(*condition.address) : name_of(condition.reg);
    const bool is_integer = condition.address
                                ? condition.type < ValueType::f32
                                : is_general(condition.reg) || is_flags(condition.reg);
    if (!is_integer || static_cast<size_t>(condition.comparison) >= kOperators.size()) {
      throw Exception(
          fmt::format("can't test {}: a condition compares a general register, the flags or an "
                      "integer in memory",
                      name));
    }
    const char* const relation = kOperators[static_cast<size_t>(condition.comparison)];
    if (asks_flags(condition)) return fmt::format("flags say {}", relation);
    const int bits = 8 * static_cast<int>(width_of(condition));
    const std::string left =
        condition.mask == Condition::kAllBits
            ? name
            : fmt::format("({} & {:#x})", name, low_bits(condition.mask, bits));
    if (!condition.other) {
      return fmt::format("{} {} {}", left, relation, constant_of(condition, name, bits));
    }
    const std::string right = name_of(*condition.other);
    if (!is_general(*condition.other) || condition.other->size != width_of(condition)) {
      throw Exception(fmt::format("can't compare {} with {}: name a general register of {} bits",
                                  name, right, bits));
    }
    return fmt::format("{} {} {}", left, relation, right);
  }

  /// Notes that the probe reads it.
  std::string name_of(const Register& reg) {
    std::string own = model_.checked_name(reg);
    if (reg.spill || is_general(reg)) read_ |= 1U << (reg.spill ? reg.spill->base : reg.id);
    shape_.reads_flags |= is_flags(reg);
    return reg.name.empty() ? own : reg.name;
  }

  std::string name_of(const Address& address) {
    shape_.reads_memory = true;
    std::string name = "[";
    if (address.anchor != 0) {
      name += address.anchor == 1 ? "label" : fmt::format("label{}", address.anchor);
    } else if (address.base) {
      name += name_of(*address.base);
    } else if (!address.index) {
      return fmt::format("[0x{:x}]", static_cast<uint64_t>(address.offset));
    }
    if (address.index) {
      const std::string index = name_of(*address.index);
      if (name.size() > 1) name += '+';
      name += extends_sign(address) ? fmt::format("signed({})", index) : index;
      if (address.scale != 1) name += fmt::format("*{}", address.scale);
    }
    if (address.offset != 0) name += fmt::format("{:+}", address.offset);
    name += ']';

    const auto refuse = [&](const char* reason) {
      throw Exception(fmt::format("can't capture {}: {}", name, reason));
    };
    const bool is_from_pc = address.base && address.base->bank == RegisterBank::pc;
    if (address.base && address.anchor != 0) refuse("it has both a base and a label");
    for (const auto& reg : {is_from_pc ? std::nullopt : address.base, address.index}) {
      if (reg && (reg->bank != RegisterBank::general || reg->size < 4)) {
        refuse("an address is made of general registers of 32 or 64 bits");
      }
    }
    if (!std::has_single_bit(address.scale) || address.scale > 8)
      refuse("the scale is 1, 2, 4 or 8");
    if (!std::in_range<int32_t>(address.offset)) refuse("the offset has more than 32 bits");
    return name;
  }

  void add_field(Field field) {
    text_bytes_ += field.text.size();
    check_item_limits(shape_.definition.fields.size() + 1, text_bytes_);
    field.joined = !std::exchange(first_of_item_, false);
    shape_.definition.fields.edit().push_back(std::move(field));
  }

  void add_text(std::string text) { add_field({.text = std::move(text)}); }

  void add_stored(Field field, Capture capture, bool is_formatted = false) {
    capture.size = field.size;
    if (is_formatted) field.kind = FieldKind::formatted;
    shape_.calls_back |= is_formatted;
    uint32_t& end = shape_.definition.value_bytes;
    const uint32_t alignment = field.kind == FieldKind::integer ? field.size : 8;
    field.offset = (end + alignment - 1) / alignment * alignment;
    if (field.size > format::kMaxValueBytes ||
        field.offset + field.stored_size() > format::kMaxValueBytes) {
      throw Exception(fmt::format("can't capture {}: a probe stores at most {} bytes at each hit",
                                  field.text, format::kMaxValueBytes));
    }
    end = field.offset + field.stored_size();
    capture.offset = field.offset;
    add_field(std::move(field));
    shape_.captures.push_back(std::move(capture));
  }

  Field field_of_value(const Register& reg) {
    Field field{.kind = kind_of_value(reg), .text = name_of(reg), .size = reg.size};
    if (field.kind == FieldKind::real) field.size = 8;
    if (field.kind == FieldKind::lanes) field.type = ValueType::f32;
    if (field.kind == FieldKind::bits) field.bit_names = model_.flag_names;
    return field;
  }

  void add_value(Item item) {
    Field field = field_of_value(item.reg);
    if (item.formatter && field.size > 8) {
      throw Exception(fmt::format("can't format {}: a formatter takes 64 bits", field.text));
    }
    if (!item.text.empty()) field.text = std::move(item.text);
    field.role = item.role;
    add_stored(std::move(field), {.reg = item.reg}, bool{item.formatter});
  }

  void add_lanes(const Item& item) {
    const std::string name = name_of(item.reg);
    if (item.reg.bank != RegisterBank::vector || item.reg.size < size_of(item.type)) {
      throw Exception(fmt::format("can't capture lanes of {}: it is not a vector register", name));
    }
    add_stored({.kind = FieldKind::lanes,
                .text = item.text.empty() ? name : item.text,
                .size = item.reg.size,
                .type = item.type},
               {.reg = item.reg});
  }

  void add_memory(FieldKind kind, const Item& item) {
    const std::string name = name_of(item.address);
    add_stored({.kind = kind,
                .text = item.text.empty() ? name : item.text,
                .size = item.size,
                .type = item.type,
                .role = item.role,
                .is_named = !item.text.empty()},
               {.address = item.address}, bool{item.formatter});
  }

  void add_part_of_word(const Item& item) {
    const uint32_t part = std::exchange(next_part_of_word_, (item.size + 1) % 3);
    const uint32_t size = part == 2 ? size_of(item.type) : sizeof(uint64_t);
    const std::optional<Register>& reg = item.address.base;
    if (item.size != part || !reg || reg->size < size ||
        (part > 0 && shape_.definition.fields.edit().back().type != item.type)) {
      throw Exception("a loaded word takes three registers in a row, each wide enough");
    }
    name_of(*reg);
    if (part > 0) {
      shape_.captures.push_back(
          {.reg = *reg, .size = size, .offset = shape_.captures.back().offset + 8});
      return;
    }
    add_stored({.kind = FieldKind::word,
                .text = item.text,
                .size = size_of(item.type),
                .type = item.type,
                .is_named = true},
               {.reg = *reg});
    shape_.captures.back().size = size;
  }

  void add_table(uint32_t indentation, bool with_floating_point) {
    if (indentation > kMaxIndentation) {
      throw Exception(fmt::format("registers are indented by at most {}", kMaxIndentation));
    }
    const std::string margin(indentation, ' ');
    const auto add_rows = [&](const std::vector<Register>& registers) {
      for (const Register& reg : registers) {
        if (!margin.empty()) add_text(margin);
        Field field = field_of_value(reg);
        field.row = true;
        add_stored(std::move(field), {.reg = reg});
      }
    };
    add_text(margin + "cpu: {\n");
    add_rows(model_.general_table);
    if (with_floating_point) add_rows(model_.floating_table);
    add_text(margin + "}\n");
  }

  Shape& shape_;
  const RegisterModel& model_;
  size_t text_bytes_ = 0;
  uint32_t read_ = 0;  // a bit for each general register
  bool first_of_item_ = true;
  uint32_t next_part_of_word_ = 0;
};

void check(const Probe& probe) {
  if (probe.kind > ProbeKind::callback) throw Exception("a probe is of an unknown kind");
  if (probe.every == 0) throw Exception("a probe can't act on one hit in 0");
  if ((probe.kind == ProbeKind::callback) != static_cast<bool>(probe.callback)) {
    throw Exception("a callback probe needs a callback, and no other kind takes one");
  }
  if (!probe.items.empty() && (probe.kind == ProbeKind::count || probe.callback)) {
    throw Exception("a count or a callback probe takes no items");
  }
  if (!probe.timed && (probe.kind == ProbeKind::begin || probe.kind == ProbeKind::end)) {
    throw Exception("a slice can't do without timestamps");
  }
}

}  // namespace

void check_item_limits(size_t items, size_t text_bytes) {
  if (items > kMaxFields || text_bytes > kMaxTextBytes) {
    throw Exception(fmt::format("a probe has at most {} items and {} bytes of text: split it",
                                kMaxFields, kMaxTextBytes));
  }
}

std::unique_ptr<Shape> lay_out_shape(Probe probe, const RegisterModel& model) {
  check(probe);
  auto shape = std::make_unique<Shape>();
  shape->definition = {.kind = probe.kind,
                       .mark_source = probe.mark_source,
                       .every = probe.every,
                       .role = probe.role};
  shape->timed = probe.timed;
  shape->calls_back = bool{probe.callback};

  Layout layout(*shape, model);
  if (probe.condition) layout.add(std::move(*probe.condition));
  for (Item& item : probe.items) layout.add(std::move(item));
  layout.finish(probe.clobbers);
  return shape;
}

}  // namespace jitprobe
