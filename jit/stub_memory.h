// Executable memory for stubs. Each block is mapped twice, to run and to write, so no page is ever
// writable and executable at once. Callers hold the registry's lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace jitprobe {

struct StubBlock;

/// The room for one stub, given back when it is destroyed.
class StubMemory {
 public:
  /// Throws if the system refuses executable memory.
  static StubMemory anywhere(size_t size);
  /// Returns nothing if no address within `reach` of `target` is free.
  static std::optional<StubMemory> near(size_t size, uintptr_t target, uintptr_t reach);

  StubMemory(StubMemory&& other) noexcept;
  StubMemory& operator=(StubMemory&& other) noexcept;
  ~StubMemory();

  uintptr_t address() const { return address_; }
  size_t size() const { return size_; }
  void write(uintptr_t address, std::span<const uint8_t> bytes);

 private:
  StubMemory(StubBlock& block, size_t size);

  StubBlock* block_;
  uintptr_t address_;
  size_t size_;
};

/// Needs no lock, and is safe in a signal handler.
bool is_stub_memory(uintptr_t address) noexcept;

}  // namespace jitprobe
