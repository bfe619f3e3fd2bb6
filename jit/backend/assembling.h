// What the stub assemblers of all architectures share.
#pragma once

#include <asmjit/core.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace jitprobe {

/// The bytes that `emit` puts into a CodeHolder for this machine. AsmJit's errors are thrown.
std::vector<uint8_t> assemble(const std::function<void(asmjit::CodeHolder&)>& emit);

/// Keeps rare code out of the hot path's way.
class DeferredCode {
 public:
  /// Has `emit` called once the hot path is complete. It may defer more.
  void defer(std::function<void()> emit) { cold_.push_back(std::move(emit)); }
  void emit_deferred();

 private:
  std::vector<std::function<void()>> cold_;
};

uint64_t address_of(auto* target) { return reinterpret_cast<uintptr_t>(target); }

/// From the thread pointer. It is the same in every thread.
uint64_t offset_in_thread(const auto& variable) {
  return address_of(&variable) - address_of(__builtin_thread_pointer());
}

}  // namespace jitprobe
