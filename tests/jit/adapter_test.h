// The fixture for the tests of the AsmJit adapter.
#pragma once

#include <gtest/gtest.h>
#include <jitprobe/asmjit.h>

#include <algorithm>
#include <cstring>

#include "isa.h"
#include "tests/jit/harness.h"

namespace jitprobe::test {

using Emit = std::function<void(MacroAssembler&)>;

struct TestJit {
  TestJit() {
    code.init(runtime.environment());
    code.attach(&a);
  }

  void* finish(Form form) {
    if (form == Form::registered) return masm.finalize<void*>(runtime, "function");
    void* function = nullptr;
    EXPECT_EQ(runtime.add(&function, &code), asmjit::kErrorOk);
    return function;
  }

  asmjit::JitRuntime runtime;
  asmjit::CodeHolder code;
  isa::Assembler a;
  MacroAssembler masm{a};
};

class Adapter : public testing::Test {
 protected:
  /// In registered code and in other code: at once, then into a trace, then at once again.
  void expect_text(const Emit& emit, const std::function<std::string(uint64_t pc)>& expected) {
    for (const Form form : kForms) {
      SCOPED_TRACE(form == Form::registered ? "registered" : "unregistered");
      TestJit jit;
      emit(jit.masm);
      const size_t end = jit.a.offset();
      const Bytes exit = exit_code(0);
      jit.a.embed(exit.data(), exit.size());
      void* function = jit.finish(form);
      const std::string text = expected(reinterpret_cast<uintptr_t>(function) + end);
      const auto run_once = [&] { EXPECT_EQ(differences(state, run(function, state)), ""); };

      EXPECT_EQ(stderr_of(run_once), text);
      std::string recorded;
      for (const LoadedEvent& event : record(run_once).events) recorded += event.text();
      EXPECT_EQ(recorded, text);
      EXPECT_EQ(stderr_of(run_once), text);
      release_range(function, end);
    }
  }

  void expect_print(const std::string& expected, const auto&... items) {
    expect_text([&](MacroAssembler& masm) { masm.print(items...); },
                [&](uint64_t) { return expected; });
  }

  uint64_t& reg(const asmjit::Operand& which) { return state.general[which.id()]; }

  /// As the test's own table has it.
  static std::string name_of(const isa::Gp& which) {
    return std::ranges::find_if(named_registers(),
                                [&](const NamedRegister& named) {
                                  return named.reg.bank == RegisterBank::general &&
                                         named.reg.id == which.id() &&
                                         named.reg.size == which.size();
                                })
        ->name;
  }

  template <typename T>
  void set_lanes(int id, std::initializer_list<T> lanes) {
    std::memcpy(state.vectors[id].data(), lanes.begin(), lanes.size() * sizeof(T));
  }

  /// Returns the address of a copy that is followed by a page that can't be read.
  uint64_t before_guard(std::string_view bytes) {
    std::memcpy(data.bytes().last(bytes.size()).data(), bytes.data(), bytes.size());
    return data.end() - bytes.size();
  }

  static std::string refusal(const Emit& emit) {
    TestJit jit;
    std::string message = refusal_of([&] { emit(jit.masm); });
    EXPECT_EQ(jit.a.offset(), 0U);
    return message;
  }

  static std::string refusal_to_print(const auto& item) {
    return refusal([&](MacroAssembler& masm) { masm.print(item); });
  }

  static MachineState wide_state() {
    Random random(1);
    MachineState made = random_state(random);
    made.mode = 0;
    return made;
  }

  MachineState state = wide_state();
  GuardedMemory data{1, true};  // from 0x20010000 to 0x20020000
};

}  // namespace jitprobe::test
