#pragma once

#include <span>
#include <string_view>

namespace jitprobe {

struct Redirection {
  std::string_view symbol;
  const void* target;
};

/// Makes every loaded object but this library call `target` where it imports `symbol`. It does
/// nothing unless an object has been loaded since the last call.
void redirect_imports(std::span<const Redirection> redirections);

}  // namespace jitprobe
