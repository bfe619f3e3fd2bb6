// LLVM's errors as ours.
#pragma once

#include <jitprobe/exception.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Error.h>

#include <string>

#include "printer/escape.h"

namespace jitprobe::cli {

/// LLVM's messages have several lines, and quote the module.
inline std::string escaped_lines(llvm::StringRef text) {
  constexpr size_t kMostBytes = 2000;
  std::string lines;
  for (const llvm::StringRef line : llvm::split(text.take_front(kMostBytes).rtrim(), '\n')) {
    lines += (lines.empty() ? "" : "\n") + escaped(line);
  }
  return lines;
}

inline void check(llvm::Error error) {
  if (error) throw Exception(escaped_lines(toString(std::move(error))));
}

template <typename T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

}  // namespace jitprobe::cli
