// The fixture for the tests of AsmJit's Compiler: a function of one argument, x, which it returns.
#pragma once

#include <gmock/gmock.h>
#include <jitprobe/asmjit.h>

#include "isa.h"
#include "tests/emitters/recorded.h"

namespace jitprobe::test {

using Function = uint64_t (*)(uint64_t);

class Compiler : public testing::Test {
 protected:
  Compiler() {
    code.init(runtime.environment());
    code.attach(&cc);
    begin_function();
  }

  void begin_function() {
    x = cc.newUInt64("x");
    cc.addFunc(asmjit::FuncSignatureT<uint64_t, uint64_t>())->setArg(0, x);
  }

  isa::Gp constant(uint64_t value, const char* name) {
    const isa::Gp reg = cc.newUInt64(name);
    cc.mov(reg, value);
    return reg;
  }

  Function finish() {
    cc.ret(x);
    cc.endFunc();
    return masm.finalize<Function>(runtime, "f");
  }

  LoadedTrace run(uint64_t argument) {
    const Function function = finish();
    LoadedTrace trace = record([&] { result = function(argument); });
    release(runtime, function);
    return trace;
  }

  asmjit::JitRuntime runtime;
  asmjit::CodeHolder code;
  isa::Compiler cc;
  MacroAssembler masm{cc};
  isa::Gp x;
  uint64_t result = 0;
};

}  // namespace jitprobe::test
