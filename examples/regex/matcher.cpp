#include "matcher.h"

#include <jitprobe/asmjit.h>

#include <string>

namespace regex {

Matcher::Matcher(std::string_view pattern)
    : search_(compile_search(runtime_, parse(pattern), "/" + std::string(pattern) + "/")) {}

Matcher::~Matcher() { jitprobe::release(runtime_, search_); }

std::optional<size_t> Matcher::search(std::string_view text) const {
  const int64_t end = search_(text.data(), text.size());
  return end < 0 ? std::nullopt : std::optional<size_t>(end);
}

}  // namespace regex
