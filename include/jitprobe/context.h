// The machine's state at a probe, as its callback sees it.
#pragma once

#include <jitprobe/exception.h>
#include <jitprobe/item.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace jitprobe {

/// A register of an assembler that has `id()` and `size()`, as AsmJit's do.
template <typename R>
concept RegisterOperand = requires(const R& reg) {
  reg.id();
  reg.size();
};

/// What a callback writes here takes effect when it returns. It is valid until then.
class JITPROBE_API Context {
 public:
  /// The saved state, in a layout of the architecture's own.
  struct State;

  explicit Context(State& state) : state_(state) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  /// The whole of a general register, whichever part of it the operand names.
  uint64_t& gpr(uint32_t id);
  uint64_t& gpr(const RegisterOperand auto& reg) { return gpr(reg.id()); }

  /// Where execution goes on: at first, the instruction that follows the probe.
  uint64_t& pc();
  uint64_t& sp();
  uint64_t& flags();
  /// The floating-point control and status register: MXCSR on x86-64.
  uint32_t& fp_control();

  /// The low `size` bytes of a vector register.
  std::span<std::byte> vector(uint32_t id, size_t size);

  template <typename T>
  std::span<T> lanes(const RegisterOperand auto& reg) {
    return {reinterpret_cast<T*>(vector(reg.id(), reg.size()).data()), reg.size() / sizeof(T)};
  }

  /// The low lane of a vector register.
  template <typename T = double>
  T& fpr(const RegisterOperand auto& reg) {
    return lanes<T>(reg)[0];
  }

  uint64_t& mask(uint32_t id);
  uint64_t& mask(const RegisterOperand auto& reg) { return mask(reg.id()); }

  /// Stack memory at sp() + offset. The callback runs on a stack of its own, so all of the
  /// program's stack can be written. What lies below the red zone of the final sp is not kept.
  template <typename T = uint64_t>
  T& stack(ptrdiff_t offset = 0) {
    return *reinterpret_cast<T*>(sp() + offset);
  }

 private:
  State& state_;
};

}  // namespace jitprobe
