// The machine's state at a probe, as its callback sees it.
#pragma once

#include <jitprobe/detail/calls.h>
#include <jitprobe/item.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace jitprobe {

/// An assembler's adapter specializes it for each type R that can hold a register of this bank on
/// this architecture. Its `Register describe(const R&)` throws if the register is not one. Without
/// an adapter, registers go by their numbers.
template <typename R, RegisterBank Bank>
struct RegisterAdapter {};

template <typename R, RegisterBank Bank>
concept RegisterOf = requires(const R& reg) { RegisterAdapter<R, Bank>::describe(reg); };

/// What a callback writes here takes effect when it returns. It is valid until then.
class Context {
 public:
  explicit Context(jitprobe_context* state) : state_(state) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  /// The whole of a general register, whichever part of it the operand names.
  uint64_t& gpr(uint32_t id) { return saved<uint64_t>(RegisterBank::general, id); }
  template <RegisterOf<RegisterBank::general> R>
  uint64_t& gpr(const R& reg) {
    return gpr(RegisterAdapter<R, RegisterBank::general>::describe(reg).id);
  }

  /// Where execution goes on: at first, the instruction that follows the probe.
  uint64_t& pc() { return *jitprobe_context_pc(state_); }
  uint64_t& sp() { return *jitprobe_context_sp(state_); }
  uint64_t& flags() { return *jitprobe_context_flags(state_); }
  /// The floating-point control and status register: MXCSR on x86-64.
  uint32_t& fp_control() { return *jitprobe_context_fp_control(state_); }

  /// The low `size` bytes of a vector register.
  std::span<std::byte> vector(uint32_t id, size_t size) {
    return {&saved<std::byte>(RegisterBank::vector, id, size), size};
  }

  template <typename T, RegisterOf<RegisterBank::vector> R>
  std::span<T> lanes(const R& reg) {
    const Register found = RegisterAdapter<R, RegisterBank::vector>::describe(reg);
    if (sizeof(T) > found.size) throw Exception("a lane is wider than its register");
    return {reinterpret_cast<T*>(vector(found.id, found.size).data()), found.size / sizeof(T)};
  }

  /// The low lane of a vector register.
  template <typename T = double>
  T& fpr(const RegisterOf<RegisterBank::vector> auto& reg) {
    return lanes<T>(reg)[0];
  }

  uint64_t& mask(uint32_t id) { return saved<uint64_t>(RegisterBank::mask, id); }
  template <RegisterOf<RegisterBank::mask> R>
  uint64_t& mask(const R& reg) {
    return mask(RegisterAdapter<R, RegisterBank::mask>::describe(reg).id);
  }

  /// Stack memory at sp() + offset. The callback runs on a stack of its own, so all of the
  /// program's stack can be written. What lies below the red zone of the final sp is not kept.
  template <typename T = uint64_t>
  T& stack(ptrdiff_t offset = 0) {
    return *reinterpret_cast<T*>(sp() + offset);
  }

  /// Any register, by its bank and number.
  template <typename T>
  T& saved(RegisterBank bank, uint32_t id, size_t size = sizeof(T)) {
    void* place = jitprobe_context_register(state_, static_cast<uint8_t>(bank), id, size);
    if (place == nullptr) detail::succeed(JITPROBE_ERROR);
    return *static_cast<T*>(place);
  }

 private:
  jitprobe_context* state_;
};

}  // namespace jitprobe
