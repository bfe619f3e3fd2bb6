#include "probes/site.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "runtime/format.h"

namespace jitprobe {
namespace {

constexpr size_t kMaxTextBytes = 1 << 20;
constexpr size_t kMaxFields = 1000;
constexpr uint32_t kMaxIndentation = 200;

bool is_general(const Register& reg) {
  return reg.bank == RegisterBank::general || reg.bank == RegisterBank::general_high_byte;
}

FieldKind kind_of_value(const Register& reg) {
  if (reg.bank == RegisterBank::flags && reg.id == 0) return FieldKind::bits;
  if (reg.bank != RegisterBank::vector) return FieldKind::integer;
  if (reg.size < 4) return FieldKind::integer;
  if (reg.size == 4) return FieldKind::lanes;  // one float
  return reg.size <= 16 ? FieldKind::real : FieldKind::vector;
}

class Layout {
 public:
  Layout(Site& site, const RegisterModel& model) : site_(site), model_(model) {}

  void add(Item item) {
    first_of_item_ = true;
    if (item.type > ValueType::f64) throw Exception("an item has an unknown value type");
    if (item.formatter && item.kind != ItemKind::value && item.kind != ItemKind::word) {
      throw Exception("a formatter takes a register or a MemWord");
    }
    switch (item.kind) {
      case ItemKind::text: add_text(std::move(item.text)); return;
      case ItemKind::value: add_value(std::move(item)); return;
      case ItemKind::lanes: add_lanes(item); return;
      case ItemKind::general_registers: add_table(item.size, false); return;
      case ItemKind::all_registers: add_table(item.size, true); return;
      case ItemKind::word:
        item.size = size_of(item.type);
        add_memory(FieldKind::word, std::move(item));
        return;
      case ItemKind::memory: add_memory(FieldKind::memory, std::move(item)); return;
      case ItemKind::c_string: add_memory(FieldKind::c_string, std::move(item)); return;
    }
    throw Exception("an item is of an unknown kind");
  }

  /// The fields no longer move, so each capture can point to its own.
  void finish() {
    auto capture = site_.captures.begin();
    for (const Field& field : site_.definition.fields) {
      if (field.kind != FieldKind::text) (capture++)->field = &field;
    }
  }

  std::string describe(const Condition& condition) const {
    static constexpr std::array kOperators = {"==", "!=", "<",   "<=", ">",
                                              ">=", "<u", "<=u", ">u", ">=u"};
    const std::string name = name_of(condition.reg);
    const auto comparison = static_cast<size_t>(condition.comparison);
    if (!is_general(condition.reg) || comparison >= kOperators.size()) {
      throw Exception(fmt::format("can't test {}: a condition compares a general register", name));
    }
    const int bits = 8 * condition.reg.size;
    if (bits < 64 && (condition.value >> bits > 0 || condition.value >> (bits - 1) < -1)) {
      throw Exception(fmt::format("can't compare {} with {}: it has only {} bits", name,
                                  condition.value, bits));
    }
    if (condition.comparison >= Comparison::below) {
      return fmt::format("{} {} {}", name, kOperators[comparison],
                         static_cast<uint64_t>(condition.value) << (64 - bits) >> (64 - bits));
    }
    if (condition.comparison >= Comparison::less && condition.value >> (bits - 1) > 0) {
      throw Exception(fmt::format(
          "can't compare {} with {} as signed numbers of {} bits: make the constant unsigned", name,
          condition.value, bits));
    }
    return fmt::format("{} {} {}", name, kOperators[comparison], condition.value);
  }

 private:
  std::string name_of(const Register& reg) const {
    std::string own = model_.checked_name(reg);
    return reg.name.empty() ? own : reg.name;
  }

  std::string name_of(const Address& address) const {
    if (!address.base && !address.index) {
      return fmt::format("[0x{:x}]", static_cast<uint64_t>(address.offset));
    }
    std::string name = "[";
    if (address.base) name += name_of(*address.base);
    if (address.index) {
      const std::string index = name_of(*address.index);
      if (address.base) name += '+';
      name += extends_sign(address) ? fmt::format("signed({})", index) : index;
      if (address.scale != 1) name += fmt::format("*{}", address.scale);
    }
    if (address.offset != 0) name += fmt::format("{:+}", address.offset);
    name += ']';

    const auto refuse = [&](const char* reason) {
      throw Exception(fmt::format("can't capture {}: {}", name, reason));
    };
    for (const auto& reg : {address.base, address.index}) {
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
    if (text_bytes_ > kMaxTextBytes || site_.definition.fields.size() == kMaxFields) {
      throw Exception(fmt::format("a probe has at most {} items and {} bytes of text: split it",
                                  kMaxFields, kMaxTextBytes));
    }
    field.joined = !std::exchange(first_of_item_, false);
    site_.definition.fields.push_back(std::move(field));
  }

  void add_text(std::string text) { add_field({.text = std::move(text)}); }

  void add_stored(Field field, Capture capture) {
    capture.size = field.size;
    if (capture.formatter) field.kind = FieldKind::formatted;
    uint32_t& end = site_.definition.value_bytes;
    const uint32_t alignment = field.kind == FieldKind::integer ? field.size : 8;
    field.offset = (end + alignment - 1) / alignment * alignment;
    if (field.size > format::kMaxValueBytes ||
        field.offset + field.stored_size() > format::kMaxValueBytes) {
      throw Exception(fmt::format("can't capture {}: a probe stores at most {} bytes at each hit",
                                  field.text, format::kMaxValueBytes));
    }
    end = field.offset + field.stored_size();
    add_field(std::move(field));
    site_.captures.push_back(std::move(capture));
  }

  Field field_of_value(const Register& reg) const {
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
    add_stored(std::move(field), {.reg = item.reg, .formatter = std::move(item.formatter)});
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

  void add_memory(FieldKind kind, Item item) {
    const std::string name = name_of(item.address);
    add_stored({.kind = kind,
                .text = item.text.empty() ? name : item.text,
                .size = item.size,
                .type = item.type},
               {.address = item.address, .formatter = std::move(item.formatter)});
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
    site_.definition.fields.reserve(site_.definition.fields.size() + 40);
    add_text(margin + "cpu: {\n");
    add_rows(model_.general_table);
    if (with_floating_point) add_rows(model_.floating_table);
    add_text(margin + "}\n");
  }

  Site& site_;
  const RegisterModel& model_;
  size_t text_bytes_ = 0;
  bool first_of_item_ = true;
};

void check(const Probe& probe) {
  if (probe.kind > ProbeKind::callback) throw Exception("a probe is of an unknown kind");
  if (probe.every == 0) throw Exception("a probe can't act on one hit in 0");
  if (probe.name.size() > kMaxTextBytes) throw Exception("a probe's name has at most 1 MiB");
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

bool Site::needs_callback() const {
  return callback || std::ranges::any_of(
                         captures, [](const Capture& capture) { return bool{capture.formatter}; });
}

bool Site::stub_reads_memory() const {
  return !needs_callback() && std::ranges::any_of(captures, [](const Capture& capture) {
    return capture.address.has_value();
  });
}

std::string_view Site::switch_name() const {
  static constexpr std::array kKindNames = {"print", "snapshot", "mark", "begin",
                                            "end",   "count",    "probe"};
  if (!definition.name.empty()) return definition.name;
  return kKindNames[static_cast<size_t>(definition.kind)];
}

std::unique_ptr<Site> lay_out_site(Probe probe, const RegisterModel& model) {
  check(probe);
  auto site = std::make_unique<Site>();
  site->definition = {.kind = probe.kind,
                      .name = std::move(probe.name),
                      .mark_id = probe.mark_id,
                      .mark_source = probe.mark_source,
                      .every = probe.every};
  site->timed = probe.timed;
  site->callback = std::move(probe.callback);
  site->condition = std::move(probe.condition);
  site->definition.fields.reserve(probe.items.size());
  site->captures.reserve(probe.items.size());

  Layout layout(*site, model);
  if (site->condition) site->definition.condition = layout.describe(*site->condition);
  for (Item& item : probe.items) layout.add(std::move(item));
  layout.finish();
  return site;
}

}  // namespace jitprobe
