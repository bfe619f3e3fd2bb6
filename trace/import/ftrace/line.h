// One line of systrace text:
//
//   NAME-TID (TGID) [CPU] FLAGS SECONDS: EVENT: BODY
//
// Old kernels have no TGID and no FLAGS, and the columns' widths vary. `trace-cmd report` and
// `perf script` write lines much like it.
#pragma once

#include <optional>
#include <string_view>

#include "trace/model/kernel_event.h"

namespace jitprobe::trace::ftrace {

inline constexpr size_t kMaxLineSize = size_t{16} << 20;

/// The event refers to the line's text.
std::optional<KernelEvent> parse_line(std::string_view line);

}  // namespace jitprobe::trace::ftrace
