#include "wasm_markers/instrument/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "wasm_markers/instrument/code.h"
#include "wasm_markers/value_type.h"

namespace jitprobe::wasm {
namespace {

using Kind = ValueSource::Kind;

constexpr uint8_t kPageBits = 16;
/// The instructions that load each ValueType.
constexpr std::array<uint8_t, 10> kLoads = {0x2c, 0x2e, 0x28, 0x29, 0x2d,
                                            0x2f, 0x28, 0x29, 0x2a, 0x2b};

std::optional<ValueType> number_type(uint8_t code) {
  constexpr std::array kTypes = {ValueType::i32, ValueType::i64, ValueType::f32, ValueType::f64};
  return code >= kF64 && code <= kI32 ? std::optional(kTypes[kI32 - code]) : std::nullopt;
}

uint8_t code_of(ValueType type) {
  if (type >= ValueType::f32) return type == ValueType::f32 ? kF32 : kF64;
  return size_of(type) == 8 ? kI64 : kI32;
}

/// 0 if there is none.
uint8_t type_of_local(const Function& function, std::span<const uint8_t> parameters,
                      uint64_t index) {
  if (index < parameters.size()) return parameters[index];
  Reader groups(function.body);
  for (uint64_t left = groups.leb128(), end = parameters.size(); left > 0; --left) {
    end += groups.leb128();
    const uint8_t type = read_value_type(groups)[0];
    if (index < end) return type;
  }
  return 0;
}

class ArgumentWriter {
 public:
  ArgumentWriter(Buffer& code, const Module& module, uint32_t first_result)
      : code_(code), is_64_(module.is_first_memory_64), first_result_(first_result) {}

  void push(const ValueSource& source) {
    emit(code_, {source.kind == Kind::global ? op::kGlobalGet : op::kLocalGet});
    append_leb128(code_, source.index + (source.kind == Kind::result ? first_result_ : 0));
  }

  void push_word(const ValueSource& source, ValueType type) {
    const auto size = static_cast<uint8_t>(size_of(type));
    push_address(source);
    push_whether_readable(source, size);
    emit(code_, {op::kI64ExtendU, op::kI64Const, size, op::kI64Mul});
    push_whether_readable(source, size);
    emit(code_, {op::kIf, code_of(type)});
    push_address(source);
    if (!is_64_) emit(code_, {op::kI32Wrap});
    emit(code_, {kLoads[static_cast<size_t>(type)], 0, 0, op::kElse});
    push_zero(type);
    emit(code_, {op::kEnd});
  }

  /// The constants are in the order of their types, and those of floats have all their bytes.
  void push_zero(ValueType type) {
    emit(code_, {static_cast<uint8_t>(op::kI32Const + kI32 - code_of(type))});
    code_.resize(code_.size() + (type >= ValueType::f32 ? size_of(type) : 1));
  }

 private:
  void push_address(const ValueSource& source) {
    emit(code_, {op::kI64Const});
    append_signed(code_, source.offset);
    if (source.kind == Kind::none) return;
    push(source);
    if (source.type == kI32) emit(code_, {op::kI64ExtendU});
    emit(code_, {op::kI64Add});
  }

  void push_memory_size() {
    emit(code_, {op::kMemorySize, 0});
    if (!is_64_) emit(code_, {op::kI64ExtendU});
    emit(code_, {op::kI64Const, kPageBits, op::kI64Shl});
  }

  /// Both its first and its last byte, since a sum can wrap round.
  void push_whether_readable(const ValueSource& source, uint8_t size) {
    for (const uint8_t byte : {uint8_t{0}, static_cast<uint8_t>(size - 1)}) {
      push_address(source);
      emit(code_, {op::kI64Const, byte, op::kI64Add});
      push_memory_size();
      emit(code_, {op::kI64LtU});
    }
    emit(code_, {op::kI32And});
  }

  Buffer& code_;
  bool is_64_;
  uint32_t first_result_;
};

}  // namespace

bool Captured::has_results() const {
  return std::ranges::count(sources, Kind::result, &ValueSource::kind) > 0;
}

Captures::Item Captures::item_of(CaptureItem asked) {
  if (asked.is_memory && (!value_type_named(asked.type) || asked.terms.size() > 1 ||
                          (!asked.terms.empty() && asked.terms[0].scale != 1))) {
    refuse_capture(asked, "a word of memory is like u32[local0+8], from i8 to u64, f32 or f64");
  }
  if (asked.is_memory && asked.terms.empty()) return {std::move(asked)};
  const std::string name = asked.is_memory ? asked.terms[0].name : asked.text;
  using Prefix = std::pair<std::string_view, Kind>;
  for (const auto& [prefix, kind] :
       {Prefix("arg", Kind::local), Prefix("local", Kind::local), Prefix("global", Kind::global),
        Prefix("result", Kind::result)}) {
    if (!name.starts_with(prefix)) continue;
    const std::string rest = name.substr(prefix.size());
    const bool is_argument = prefix == "arg";
    if (rest == "s" && !asked.is_memory && (is_argument || kind == Kind::result)) {
      return {std::move(asked), kind, std::nullopt, is_argument};
    }
    if (const auto index = parse_unsigned(rest); index && *index <= UINT32_MAX) {
      return {std::move(asked), kind, static_cast<uint32_t>(*index), is_argument};
    }
  }
  refuse_capture(asked, "WebAssembly has args, results, arg0, local0, global0, result0 and so on");
}

Captures::Captures(const std::string& list) {
  if (list.empty()) return;
  std::ranges::transform(parse_capture_list(list), std::back_inserter(items_), item_of);
}

Captured Captures::at(const Module& module, const Function& function, Moment moment) {
  Captured captured;
  if (items_.empty()) return captured;
  const std::vector<uint8_t> parameters = type_codes(module.signature(function).params.bytes);
  const std::vector<uint8_t> results = type_codes(module.signature(function).results.bytes);
  const auto add = [&](Item& item, uint32_t index, std::string name) {
    const std::span listed = item.kind == Kind::global ? module.global_types
                             : item.is_argument        ? parameters
                                                       : results;
    uint8_t type = index < listed.size() ? listed[index] : 0;
    if (item.kind == Kind::local && !item.is_argument)
      type = type_of_local(function, parameters, index);
    if (item.kind == Kind::none) type = kI64;
    const bool is_in_memory = item.asked.is_memory;
    const auto own = is_in_memory ? value_type_named(item.asked.type) : number_type(type);
    if (!own || captured.values.size() == kMaxMarkValues ||
        (is_in_memory && (module.memories.size() == 0 || type < kI64))) {
      return;
    }
    item.is_used = true;
    captured.values.push_back({std::move(name), *own, is_in_memory});
    captured.sources.push_back({item.kind, index, type, item.asked.offset});
  };
  for (Item& item : items_) {
    if (item.kind == Kind::result ? moment != Moment::exit
                                  : item.is_argument && moment != Moment::inside) {
      continue;
    }
    if (item.index || item.kind == Kind::none) {
      add(item, item.index.value_or(0), item.asked.text);
      continue;
    }
    for (uint32_t i = 0; i < (item.is_argument ? parameters : results).size(); ++i) {
      add(item, i, fmt::format("{}{}", item.is_argument ? "arg" : "result", i));
    }
  }
  return captured;
}

void Captures::check_all_are_used() const {
  for (const Item& item : items_) {
    if (item.is_used || (!item.index && item.kind != Kind::none)) continue;
    refuse_capture(item.asked, item.asked.is_memory
                                   ? "no marked place has both a memory and such an integer"
                                   : "no marked place has it as an i32, i64, f32 or f64");
  }
}

Buffer parameters_for(std::span<const MarkValue> values) {
  const Padding padding(values);
  Buffer types(padding.integers, kI32);
  types.resize(padding.integers + padding.floats, kF32);
  for (const MarkValue& value : values) {
    if (value.is_in_memory) emit(types, {kI64, kI64});
    types.push_back(code_of(value.type));
  }
  return types;
}

void push_arguments(Buffer& code, const Module& module, const Captured& captured,
                    uint32_t first_result) {
  ArgumentWriter writer(code, module, first_result);
  const Padding padding(captured.values);
  for (uint32_t i = 0; i < padding.integers; ++i) writer.push_zero(ValueType::i32);
  for (uint32_t i = 0; i < padding.floats; ++i) writer.push_zero(ValueType::f32);
  for (size_t i = 0; i < captured.values.size(); ++i) {
    const MarkValue& value = captured.values[i];
    value.is_in_memory ? writer.push_word(captured.sources[i], value.type)
                       : writer.push(captured.sources[i]);
  }
}

}  // namespace jitprobe::wasm
