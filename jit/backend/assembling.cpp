#include "jit/backend/assembling.h"

#include <fmt/format.h>
#include <jitprobe/exception.h>

#include <utility>

namespace jitprobe {
namespace {

class ThrowingHandler : public asmjit::ErrorHandler {
 public:
  void handleError(asmjit::Error /*code*/, const char* message,
                   asmjit::BaseEmitter* /*origin*/) override {
    throw Exception(fmt::format("can't assemble a probe: {}", message));
  }
};

}  // namespace

std::vector<uint8_t> assemble(const std::function<void(asmjit::CodeHolder&)>& emit) {
  ThrowingHandler errors;
  asmjit::CodeHolder code;
  code.init(asmjit::Environment::host());
  code.setErrorHandler(&errors);
  emit(code);
  const asmjit::CodeBuffer& buffer = code.textSection()->buffer();
  return {buffer.begin(), buffer.end()};
}

void DeferredCode::emit_deferred() {
  while (!cold_.empty()) {
    for (const auto& emit : std::exchange(cold_, {})) emit();
  }
}

}  // namespace jitprobe
