// Executable memory for stubs. Each block is mapped twice, to run and to write, so no page is ever
// writable and executable at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace jitprobe {

/// The room for one stub. It is used again once this is destroyed.
class StubMemory {
 public:
  /// Throws if the system refuses executable memory. An `alignment` takes a block of its own.
  explicit StubMemory(std::span<const uint8_t> code, uintptr_t alignment = 0);
  ~StubMemory();
  StubMemory(const StubMemory&) = delete;
  StubMemory& operator=(const StubMemory&) = delete;

  uintptr_t address() const { return address_; }
  std::string_view bytes() const { return {reinterpret_cast<const char*>(address_), size_}; }

 private:
  uintptr_t address_;
  size_t size_;
};

/// Needs no lock, and is safe in a signal handler.
bool is_stub_memory(uintptr_t address) noexcept;

}  // namespace jitprobe
