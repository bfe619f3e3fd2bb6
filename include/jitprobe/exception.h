#pragma once

#include <jitprobe/export.h>

#include <stdexcept>

namespace jitprobe {

/// The one error type. Its message names the cause, the place and the way out. It is not called
/// Error, which would be ambiguous beside `using namespace asmjit` or `llvm`.
class JITPROBE_API Exception : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace jitprobe
