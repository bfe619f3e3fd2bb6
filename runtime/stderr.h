#pragma once

#include <string_view>

namespace jitprobe {

/// Hit-safe. One write keeps the text together among threads. It takes none of stdio's locks, is no
/// point at which a thread is cancelled, and takes back the SIGPIPE or SIGXFSZ that it may raise.
void write_to_stderr(std::string_view text) noexcept;

}  // namespace jitprobe
