// The symbols of a loaded program or library, also those that it does not export.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace jitprobe::v8 {

class Symbols {
 public:
  /// Reads the file that `address` was loaded from. Throws if it can't.
  explicit Symbols(const void* address);
  ~Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;

  /// The address of the first symbol whose mangled name matches, or null. A `*` at the end of
  /// `pattern` stands for any parameters.
  [[nodiscard]] void* find(std::string_view pattern) const;

 private:
  template <typename Entry>
  std::span<const Entry> table(uint64_t offset, uint64_t size) const;

  std::span<std::byte> file_;
  uintptr_t load_bias_ = 0;
};

}  // namespace jitprobe::v8
