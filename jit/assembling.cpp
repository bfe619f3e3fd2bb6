#include "jit/assembling.h"

#include <fmt/format.h>
#include <jitprobe/exception.h>

#include <utility>

#include "runtime/lanes.h"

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

CounterPlace::CounterPlace(uint32_t counter)
    : chunk(counter / format::kCountersPerChunk),
      pointer_in_lane(offsetof(Lane, counters) + (chunk * sizeof(void*))),
      offset_in_chunk(sizeof(format::ChunkHeader) +
                      (counter % format::kCountersPerChunk * sizeof(uint64_t))) {}

void DeferredCode::emit_deferred() {
  while (!cold_.empty()) {
    for (const auto& emit : std::exchange(cold_, {})) emit();
  }
}

}  // namespace jitprobe
