// The calls that make a probe's shape, noted as bytes. Equal keys are equal shapes, so a probe is
// checked and laid out only the first time that its key is seen.
#pragma once

#include <jitprobe/adapter.h>
#include <jitprobe/description.h>

#include <fmt/format.h>

#include <string_view>

namespace jitprobe {

class ShapeKey {
 public:
  using Bytes = fmt::basic_memory_buffer<char, 512>;
  enum class Setting : uint8_t { kind, every, untimed, wasm_mark, callback, formatter, role };

  void add(Setting setting, uint32_t number = 0);
  /// Of a text item, only that it is one.
  void add(const jitprobe_item& item);
  void add(const jitprobe_condition& condition);
  void add_clobber(const jitprobe_register& reg);
  void name_last_item(const jitprobe_text& name);

  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

  /// Its closures are stand-ins.
  Probe to_probe() const;

 private:
  Bytes bytes_;
};

}  // namespace jitprobe
