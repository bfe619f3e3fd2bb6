// A regular expression, compiled to machine code that has probes in it.
#pragma once

#include <optional>
#include <string_view>

#include "search.h"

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
  asmjit::JitRuntime runtime_;
  Search search_;
};

}  // namespace regex
