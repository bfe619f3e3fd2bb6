// As in V8's src/wasm/wasm-linkage.h. The instance has rsi. Those that find no register lie behind
// the return address, in 8 bytes each, and every function has a frame.
#include "wasm_markers/v8/parameters.h"

#include <array>

namespace jitprobe::v8 {
namespace {

/// rax, rdx, rcx, rbx and r9. Floats have those from xmm1 on.
constexpr std::array<uint8_t, wasm::Padding::kIntegerRegisters> kGeneral = {0, 2, 1, 3, 9};
constexpr uint8_t kFramePointer = 5;

class Linkage {
 public:
  explicit Linkage(wasm::Padding padding) : general_(padding.integers), vectors_(padding.floats) {}

  Register next(ValueType type) {
    const bool is_float = type >= ValueType::f32;
    Register reg = {.bank = is_float ? RegisterBank::vector : RegisterBank::general,
                    .size = static_cast<uint8_t>(type == ValueType::f64 ? 16 : size_of(type))};
    if (is_float && vectors_ < wasm::Padding::kFloatRegisters) {
      reg.id = ++vectors_;
    } else if (!is_float && general_ < kGeneral.size()) {
      reg.id = kGeneral[general_++];
    } else {
      reg.spill = Spill{kFramePointer, stack_ += 8};
    }
    return reg;
  }

 private:
  uint32_t general_;
  uint8_t vectors_;
  int32_t stack_ = 8;
};

}  // namespace

std::vector<Item> items_for(std::span<const wasm::MarkValue> values) {
  Linkage linkage{wasm::Padding(values)};
  std::vector<Item> items;
  for (const wasm::MarkValue& value : values) {
    if (!value.is_in_memory) {
      items.push_back(
          {.kind = ItemKind::value, .text = value.name, .reg = linkage.next(value.type)});
      continue;
    }
    for (uint32_t part = 0; const ValueType type : {ValueType::u64, ValueType::u64, value.type}) {
      items.push_back({.kind = ItemKind::loaded_word,
                       .text = value.name,
                       .address = {.base = linkage.next(type)},
                       .size = part++,
                       .type = value.type});
    }
  }
  return items;
}

}  // namespace jitprobe::v8
