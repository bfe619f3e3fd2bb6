// The formats. A writer is a Sink for make_exporter to feed: it gets no sites, hits or counts, each
// end has its begin, and a thread has at most one track without a name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "trace/export/exporter.h"

namespace jitprobe::trace {

/// Holds an instant for each of the trace's warnings.
inline constexpr std::string_view kWarningsTrack = "Trace warnings";

std::unique_ptr<Sink> make_perfetto_writer(WriteBytes write);
std::unique_ptr<Sink> make_json_writer(WriteBytes write);
/// It takes only samples, and throws at the end if there were none.
std::unique_ptr<Sink> make_pprof_writer(WriteBytes write);
std::unique_ptr<Sink> make_firefox_writer(WriteBytes write);
std::unique_ptr<Sink> make_systrace_writer(WriteBytes write, WriteBytes write_header);

/// Writers hand on their bytes in pieces of about this size.
inline constexpr size_t kExportPieceSize = size_t{64} * 1024;

/// Other tools take ids of 31 bits. The upper half of those stands in for all that are larger.
int32_t exported_pid(const Process& process);
int32_t exported_pid(const Thread& thread);
/// 0, the idle task, for null.
int32_t exported_tid(const Thread* thread);

/// The name, followed by the real id if another stands in for it.
std::string exported_name(const Process& process);
std::string exported_name(const Thread& thread);

/// A name for the thread in scheduling events, never empty.
std::string command_of(const Thread* thread);
inline constexpr int32_t kUsualPriority = 120;

/// An argument's key without the "args." or "debug." that its reader will put back.
std::string_view bare_key(std::string_view key);

/// With each byte that is not UTF-8 written as \xff.
std::string valid_utf8(std::string_view text);

}  // namespace jitprobe::trace
