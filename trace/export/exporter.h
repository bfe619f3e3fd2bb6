// Writes a trace in another tool's format, while it streams by.
//
//   const auto exporter = make_exporter(ExportFormat::perfetto, write_to_file);
//   read_file(path, *exporter);
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "trace/model/sink.h"

namespace jitprobe::trace {

enum class ExportFormat : uint8_t { perfetto, json, pprof, firefox };

/// By the name that users give. Systrace is not among them.
std::optional<ExportFormat> export_format_named(std::string_view name);

/// Takes the next bytes of the output. The last come during on_end.
using WriteBytes = std::function<void(std::string_view bytes)>;

/// Nanoseconds since the trace's start. Both ends belong to it.
struct ExportWindow {
  std::optional<int64_t> from;
  std::optional<int64_t> to;
};

std::unique_ptr<Sink> make_exporter(ExportFormat format, WriteBytes write,
                                    ExportWindow window = {});

inline constexpr size_t kSystraceHeaderSize = 640;

/// The header counts the events, so it comes last, and the caller puts it before all that `write`
/// got. It is always kSystraceHeaderSize bytes, so that a file can leave room for it.
std::unique_ptr<Sink> make_systrace_exporter(WriteBytes write, WriteBytes write_header,
                                             ExportWindow window = {});

}  // namespace jitprobe::trace
