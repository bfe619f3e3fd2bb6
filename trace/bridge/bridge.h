// The trace processor behind three C functions, for js/src/trace_processor/.
//
// The caller writes a request's bytes to jitprobe_request_buffer, and calls jitprobe_request. All
// that comes back is given to its callback before that returns. Numbers are little-endian.
#pragma once

#include <cstddef>
#include <cstdint>

namespace jitprobe::bridge {

enum class Request : uint8_t {
  parse,           ///< the trace's next bytes
  notify_eof,      ///< gives the warnings
  query,           ///< SQL
  compute_metric,  ///< names, each ended by a NUL
  enable_metatrace,
  read_metatrace,
  convert,  ///< a format's name. From now on, parse and notify_eof give output, and keep no tables
};

enum class Reply : uint8_t {
  error,     ///< text; the request has failed
  warning,   ///< text
  table,     ///< values: its name, and those of its columns
  rows,      ///< values: whole rows of the last table
  output,    ///< the next bytes of a file
  header,    ///< bytes that go before all of the output
  progress,  ///< nothing; a query is still running
};

/// A value is this, and then 8 bytes for a number, or a size in 4 bytes and so many bytes.
enum class Tag : uint8_t { null, integer, real, text, blob };

/// The bytes are gone after the call. To cancel a query, it returns false.
using ReplyCallback = bool (*)(Reply kind, const void* bytes, size_t size);

extern "C" {
void jitprobe_open(ReplyCallback reply);
/// Null if there is no memory for it.
void* jitprobe_request_buffer(size_t size);
void jitprobe_request(Request request);
}

}  // namespace jitprobe::bridge
