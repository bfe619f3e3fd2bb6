// A regular expression, compiled to x86-64 code that has probes in it.
#pragma once

#include <asmjit/x86.h>

#include <optional>
#include <string_view>

namespace regex {

class Matcher {
 public:
  /// See automaton.h for the syntax.
  explicit Matcher(std::string_view pattern);
  ~Matcher();
  Matcher(const Matcher&) = delete;
  Matcher& operator=(const Matcher&) = delete;

  /// The least offset at which a match ends, if `text` holds one.
  std::optional<size_t> search(std::string_view text) const;

 private:
  /// Returns that offset, or -1.
  using Search = int64_t (*)(const char* text, size_t size);

  asmjit::JitRuntime runtime_;
  Search search_;
};

}  // namespace regex
