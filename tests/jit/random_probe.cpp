#include "tests/jit/random_probe.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace jitprobe::test {
namespace {

uint64_t bits_of(std::span<const uint8_t> bytes) {
  uint64_t bits = 0;
  for (size_t i = 0; i < bytes.size() && i < 8; ++i) bits |= uint64_t{bytes[i]} << 8 * i;
  return bits;
}

int64_t as_signed(uint64_t bits, size_t size) {
  if (size == 1) return static_cast<int8_t>(bits);
  if (size == 2) return static_cast<int16_t>(bits);
  return size == 4 ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
}

std::string number(ValueType type, uint64_t bits) {
  if (type == ValueType::f64) return printed("%.13g", std::bit_cast<double>(bits));
  if (type >= ValueType::u8) return std::to_string(bits);
  return std::to_string(as_signed(bits, size_of(type)));
}

std::string hex_dump(uint64_t address, const Bytes& bytes, size_t wanted) {
  std::string text;
  for (size_t row = 0; row < bytes.size(); row += 16) {
    text += printed("0x%lx:", address + row);
    for (size_t i = row; i < std::min(row + 16, bytes.size()); ++i) {
      text += printed(i % 4 == 0 ? " %02x" : "%02x", bytes[i]);
    }
    text += '\n';
  }
  if (bytes.size() == wanted) return text;
  return text + printed("0x%lx: <%zu unreadable>\n", address + bytes.size(), wanted - bytes.size());
}

std::string tagged(uint64_t bits) {
  trash_machine_state();
  return printed("tag %lx", bits);
}

class Generator {
 public:
  Generator(Random& random, const GuardedMemory& data) : random_(random), data_(data) {}

  RandomProbe make() {
    state_ = random_state(random_);
    give_registers_roles();
    probe_.kind = static_cast<ProbeKind>(below(3) == 0 ? 0 : below(7));
    probe_.mark_id = probe_.kind == ProbeKind::mark ? random_() : 0;
    probe_.timed = probe_.kind == ProbeKind::begin || probe_.kind == ProbeKind::end || below(3) > 0;
    if (below(4) == 0) probe_.every = 2 + below(3);
    for (uint64_t left = below(3) == 0 ? 1 + below(3) : 0; left > 0; --left) add_condition();
    if (below(3) == 0) add_clobbers();
    if (probe_.kind != ProbeKind::count && probe_.kind != ProbeKind::callback) {
      for (uint64_t left = below(7); left > 0; --left) add_item();
    }
    return made_;
  }

 private:
  uint64_t below(uint64_t limit) { return random_() % limit; }
  int64_t around_zero(int64_t reach) { return static_cast<int64_t>(below(2 * reach)) - reach; }

  void give_registers_roles() {
    std::vector<uint8_t> ids;
    for (uint8_t id = 0; id < machine().general_count; ++id) {
      if (id != machine().sp) ids.push_back(id);
    }
    std::ranges::shuffle(ids, random_);
    pointer_ = ids[0];
    narrow_pointer_ = ids[1];
    index_ = ids[2];
    wild_ = ids[3];
    const auto target = [&] {
      return std::array{data_.start(), data_.start() + 5000, data_.end()}[below(3)] - below(64);
    };
    state_.general[pointer_] = target();
    state_.general[narrow_pointer_] = random_() << 32 | target();
    state_.general[index_] = around_zero(16);
    state_.general[wild_] = below(2) == 0 ? 200 : 0x00dead0000000000 + below(4096);
  }

  NamedRegister pick(const std::function<bool(const Register&)>& suits) {
    for (;;) {
      const NamedRegister& named = named_registers()[below(named_registers().size())];
      if (suits(named.reg)) return named;
    }
  }

  Bytes bytes_of(const Register& reg) const {
    const void* source = &state_.general[reg.id];
    if (reg.bank == RegisterBank::vector) source = state_.vectors[reg.id].data();
    if (reg.bank == RegisterBank::mask) source = &state_.masks[reg.id];
    const auto* first = static_cast<const uint8_t*>(source);
    if (reg.bank == RegisterBank::general_high_byte) ++first;
    if (reg.spill) first = &state_.stack[kStackWindow + reg.spill->offset];
    return {first, first + reg.size};
  }

  /// Sometimes moves it to the stack, as a compiler would.
  NamedRegister maybe_spilled(NamedRegister named) {
    if (below(8) > 0 || named.reg.bank == RegisterBank::general_high_byte) return named;
    const auto offset = static_cast<int32_t>(around_zero(64));
    named.reg.spill = Spill{machine().sp, offset < -machine().red_zone ? -offset : offset};
    named.name = named.reg.name = "spilled";
    return named;
  }

  Bytes readable(uint64_t address, size_t size) const {
    const uint64_t in_stack = address - (state_.sp() - kStackWindow);
    if (in_stack < state_.stack.size()) {
      return {state_.stack.begin() + in_stack, state_.stack.begin() + in_stack + size};
    }
    if (address < data_.start() || address >= data_.end()) return {};
    const auto* first = reinterpret_cast<const uint8_t*>(address);
    return {first, first + std::min(size, data_.end() - address)};
  }

  /// Returns where it leads.
  uint64_t choose_address(Address& address, size_t size) {
    address.offset = below(3) == 0 ? 0 : around_zero(64);
    const uint64_t form = below(size <= 64 ? 6 : 5);
    if (form == 5) {
      address.base = Register{.id = machine().sp};
      const int red_zone = machine().red_zone;
      address.offset = static_cast<int64_t>(below(red_zone + kStackWindow - size)) - red_zone;
      return state_.sp() + address.offset;
    }
    const uint8_t width = form == 2 ? 4 : 8;
    uint64_t sum = 0;
    if (form == 4) {
      address.offset += static_cast<int64_t>(state_.general[pointer_]);
    } else {
      address.base = Register{.id = std::array{pointer_, pointer_, narrow_pointer_, wild_}[form],
                              .size = width};
      sum = state_.general[address.base->id];
    }
    if (below(2) == 0) {
      address.index = Register{.id = index_, .size = width};
      address.scale = 1 << below(4);
      if (below(3) == 0) {  // The index is small, so its low half with its sign is all of it.
        address.index->size = address.base ? 4 : width;
        address.signed_index = true;
      }
      sum += state_.general[index_] * address.scale;
    }
    sum += address.offset;
    return width == 4 ? sum & 0xffff'ffff : sum;
  }

  /// Floats are left out: printf has no format for their shortest text.
  ValueType any_type() { return below(9) == 0 ? ValueType::f64 : static_cast<ValueType>(below(8)); }

  void add(Item item, const std::string& text) {
    probe_.items.push_back(std::move(item));
    made_.item_texts.emplace_back([text](uint64_t) { return text; });
  }

  void add_item() {
    switch (below(12)) {
      case 0: add({.text = "text"}, "text"); break;
      case 1:
        probe_.items.push_back(PCRegister());
        made_.item_texts.emplace_back(
            [](uint64_t pc) { return printed("pc:<0x%lx %lu>", pc, pc); });
        break;
      case 2:
        add(FlagsRegister(),
            printed("flags:<0x%lx%s>", state_.flags, flag_names(state_.flags).c_str()));
        break;
      case 3: add_lanes(); break;
      case 4:
      case 5: add_words(); break;
      case 6:
      case 7: add_memory(); break;
      default: add_register();
    }
  }

  void add_register() {
    const auto [reg, name] = maybe_spilled(pick([](const Register&) { return true; }));
    const Bytes bytes = bytes_of(reg);
    const uint64_t bits = bits_of(bytes);
    Item item{.kind = ItemKind::value, .reg = reg};
    std::string text;
    if (reg.size > 16) {
      for (size_t i = 0; i < bytes.size(); i += 8) {
        text.insert(0, printed("_%016lx", bits_of(std::span(bytes).subspan(i))));
      }
      text.replace(0, 1, "0x");
    } else if (below(12) == 0) {
      item.formatter = tagged;
      text = printed("tag %lx", bits);
    } else if (reg.bank == RegisterBank::vector) {
      text = printed("0x%016lx ", bits) + number(ValueType::f64, bits);
    } else {
      text = printed("0x%lx %ld", bits, as_signed(bits, reg.size));
    }
    add(item, name + ":<" + text + ">");
  }

  void add_lanes() {
    const auto [reg, name] =
        maybe_spilled(pick([](const Register& r) { return r.bank == RegisterBank::vector; }));
    const ValueType type = any_type();
    const Bytes bytes = bytes_of(reg);
    std::string text;
    for (size_t i = 0; i < bytes.size(); i += size_of(type)) {
      text += " " + number(type, bits_of(std::span(bytes).subspan(i, size_of(type))));
    }
    add({.kind = ItemKind::lanes, .reg = reg, .type = type}, name + ":<" + text.substr(1) + ">");
  }

  /// Often with neighbours, which a stub reads together.
  void add_words() {
    Address place;
    const uint64_t address = choose_address(place, 64);
    add_word(place, address);
    for (uint64_t left = below(2) * below(4); left > 0; --left) {
      Address neighbour = place;
      const auto distance = static_cast<int64_t>(below(56));
      neighbour.offset += distance;
      add_word(neighbour, address + distance);
    }
  }

  void add_word(const Address& place, uint64_t address) {
    const Item item{.kind = ItemKind::word, .address = place, .type = any_type()};
    const int size = static_cast<int>(size_of(item.type));
    const Bytes bytes = readable(address, size);
    const uint64_t bits = bits_of(bytes);
    const std::string value = printed("0x%0*lx ", 2 * size, bits) + number(item.type, bits);
    add(item, printed("0x%lx:<%s>", address,
                      bytes.size() == size_of(item.type) ? value.c_str() : "unreadable"));
  }

  void add_memory() {
    Item item{.kind = ItemKind::memory};
    item.size = 1 + below(below(2) == 0 ? 64 : 600);
    const uint64_t address = choose_address(item.address, item.size);
    add(item, hex_dump(address, readable(address, item.size), item.size));
  }

  /// At any width, if `size` is 0.
  Register any_general(size_t size) {
    return maybe_spilled(pick([&](const Register& r) {
             return r.bank <= RegisterBank::general_high_byte && (size == 0 || r.size == size);
           }))
        .reg;
  }

  void add_condition() {
    Condition condition{.reg = any_general(0), .comparison = static_cast<Comparison>(below(10))};
    size_t size = condition.reg.size;
    Bytes subject = bytes_of(condition.reg);
    if (below(3) == 0) {
      condition.type = static_cast<ValueType>(below(8));
      size = size_of(condition.type);
      subject = readable(choose_address(condition.address.emplace(), size), size);
    }
    if (below(3) == 0) condition.mask = random_() & random_();
    const uint64_t left = bits_of(subject) & condition.mask;
    uint64_t right =
        (below(2) == 0 ? left + below(3) - 1 : random_()) & ~uint64_t{0} >> (64 - 8 * size);
    if (size >= 4 && below(3) == 0)
      right = bits_of(bytes_of(condition.other.emplace(any_general(size))));
    const int64_t a = as_signed(left, size);
    const int64_t b = as_signed(right, size);
    const std::array results = {a == b,         a != b,       (a < b),        a <= b,
                                (a > b),        a >= b,       (left < right), left <= right,
                                (left > right), left >= right};
    made_.condition_holds &=
        subject.size() == size && results[static_cast<size_t>(condition.comparison)];
    condition.value = condition.comparison >= Comparison::below ? static_cast<int64_t>(right) : b;
    probe_.condition = probe_.condition ? *probe_.condition && condition : condition;
  }

  /// Also registers that the probe reads.
  void add_clobbers() {
    if (below(3) > 0) probe_.clobbers.push_back(FlagsRegister().reg);
    for (uint8_t id = 0; id < machine().general_count; ++id) {
      if (id != machine().sp && below(3) == 0) probe_.clobbers.push_back({.id = id});
    }
  }

  Random& random_;
  const GuardedMemory& data_;
  RandomProbe made_;
  MachineState& state_ = made_.state;
  Probe& probe_ = made_.probe;
  uint8_t pointer_ = 0;
  uint8_t narrow_pointer_ = 0;  // has junk in its upper half
  uint8_t index_ = 0;
  uint8_t wild_ = 0;
};

}  // namespace

std::string RandomProbe::text(uint64_t pc) const {
  std::string all;
  for (size_t i = 0; i < item_texts.size(); ++i) {
    if (probe.kind != ProbeKind::print && i > 0 && all.back() != '\n') {
      all += probe.items[i].kind == ItemKind::memory ? '\n' : ' ';
    }
    all += item_texts[i](pc);
  }
  return all;
}

RandomProbe random_probe(Random& random, const GuardedMemory& data) {
  return Generator(random, data).make();
}

}  // namespace jitprobe::test
