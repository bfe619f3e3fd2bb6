// Runs probes in a known machine state, on any architecture.
#pragma once

#include <jitprobe/probe.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tests/jit/machine.h"
#include "tests/support/loaded_trace.h"

namespace jitprobe::test {

/// Whole pages of zeros, between two that can't be read.
class GuardedMemory {
 public:
  /// `low` asks for addresses that fit in 32 bits.
  explicit GuardedMemory(size_t size, bool low = false);
  ~GuardedMemory();
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  std::span<uint8_t> bytes() const { return bytes_; }
  uint64_t start() const { return reinterpret_cast<uintptr_t>(bytes_.data()); }
  uint64_t end() const { return start() + bytes_.size(); }

 private:
  std::span<uint8_t> bytes_;
};

/// The stack that random states use, with sp near its middle.
const GuardedMemory& test_stack();

MachineState random_state(Random& random);
/// Returns the state in which `code` has ended.
MachineState run(const void* code, const MachineState& state);
/// Names what differs. Empty if nothing does.
std::string differences(const MachineState& expected, const MachineState& actual);

enum class Form { unregistered, registered };
inline constexpr std::array kForms = {Form::unregistered, Form::registered};

/// One probe, in code that is never writable and executable at once.
class Program {
 public:
  Program(Probe probe, Form form, const Bytes& ending = exit_code(0));
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  MachineState run(const MachineState& state) const;
  /// For one that ends with return_code().
  void call() const;
  /// The address that follows the probe.
  uint64_t pc() const { return pc_; }
  /// The address of exit 1.
  uint64_t other_exit() const { return other_exit_; }

 private:
  GuardedMemory code_;
  size_t size_ = 0;
  uint64_t pc_ = 0;
  uint64_t other_exit_ = 0;
};

/// The trace of a Session that lives while `action` runs.
LoadedTrace record(const std::function<void()>& action);
std::string stderr_of(const std::function<void()>& action);
/// What the Exception from `action` says.
std::string refusal_of(const std::function<void()>& action);

[[gnu::format(printf, 1, 2)]] std::string printed(const char* format, ...);

}  // namespace jitprobe::test
