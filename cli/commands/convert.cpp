// jitprobe convert
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "cli/command.h"
#include "cli/support/messages.h"
#include "cli/support/output.h"
#include "cli/support/progress.h"
#include "cli/support/spool.h"
#include "cli/support/time_span.h"
#include "printer/escape.h"
#include "trace/export/exporter.h"

namespace jitprobe::cli {
namespace {

struct Settings {
  std::vector<std::string> inputs;
  std::string output;
  std::optional<std::string> format;
  std::optional<std::string> since;
  std::optional<std::string> until;
};

/// Only for its owner, even where it replaces a file that others could read.
class PrivateFile : public OutputFile {
 public:
  explicit PrivateFile(const std::string& path) : OutputFile(path, kMode) {
    if (path != "-" && std::filesystem::is_regular_file(path)) fchmod(fd(), kMode);
  }

  /// The disk starts on each part while the next is made, so that commit() has little to wait for.
  void write_ahead(std::string_view bytes) {
    write(bytes);
    size_ += static_cast<off_t>(bytes.size());
    if (size_ - started_ < kPartSize) return;
    sync_file_range(fd(), started_, 0, SYNC_FILE_RANGE_WRITE);
    started_ = size_;
  }

  bool is_terminal() const { return isatty(fd()) != 0; }

 private:
  static constexpr mode_t kMode = 0600;
  static constexpr off_t kPartSize = off_t{8} << 20;

  off_t size_ = 0;
  off_t started_ = 0;
};

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::string format_of(const Settings& settings) {
  const std::string extension = lower_case(std::filesystem::path(settings.output).extension());
  const bool names_format =
      extension == ".json" || extension == ".systrace" || extension == ".pprof";
  std::string name =
      lower_case(settings.format.value_or(names_format ? extension.substr(1) : "perfetto"));
  if (name == "systrace" || trace::export_format_named(name)) return name;
  throw UsageError(fmt::format("--to takes perfetto, json, systrace, pprof or firefox, not '{}'",
                               escaped(name)));
}

std::unique_ptr<trace::Sink> exporter_to(PrivateFile& output, std::string_view format,
                                         trace::ExportWindow window) {
  const auto write = [&output](std::string_view bytes) { output.write_ahead(bytes); };
  if (const auto known = trace::export_format_named(format)) {
    if (output.is_terminal() && (format == "perfetto" || format == "pprof")) {
      throw UsageError("that format is binary; give -o a file, or use --to json");
    }
    return trace::make_exporter(*known, write, window);
  }
  // Systrace's header is made last. A file leaves room for it, and a pipe has to wait.
  if (output.can_rewrite()) {
    write(std::string(trace::kSystraceHeaderSize, ' '));
    return trace::make_systrace_exporter(
        write, [&output](std::string_view header) { output.rewrite_start(header); }, window);
  }
  const auto spool = std::make_shared<Spool>();
  const auto write_all = [&output, spool](std::string_view header) {
    output.write(header);
    spool->copy_to(output);
  };
  return trace::make_systrace_exporter([spool](std::string_view bytes) { spool->write(bytes); },
                                       write_all, window);
}

void refuse_own_input(const std::string& path, const Settings& settings) {
  const std::filesystem::path input = path == "-" ? "/dev/stdin" : path;
  const std::filesystem::path output = settings.output == "-" ? "/dev/stdout" : settings.output;
  std::error_code ignored;
  if (std::filesystem::equivalent(input, output, ignored)) {
    throw UsageError(
        fmt::format("{} is the trace itself; give -o another file", escaped(output.native())));
  }
}

int convert(const Settings& settings) {
  const std::string format = format_of(settings);
  const TimeSpan span = parse_time_span(settings.since, settings.until);
  for (const std::string& path : settings.inputs) refuse_own_input(path, settings);
  if (std::ranges::count(settings.inputs, "-") > 1) {
    throw UsageError("only one trace can come from standard input");
  }
  PrivateFile output(settings.output);
  const auto exporter = exporter_to(output, format, {span.since, span.until});
  const trace::Health health = read_with_progress(settings.inputs, *exporter);
  output.commit();
  show_warnings(health);
  return 0;
}

}  // namespace

Command convert_command() {
  const auto settings = std::make_shared<Settings>();
  return {
      .name = "convert",
      .summary = "Write a trace for Perfetto, Chrome, systrace, pprof or the Firefox Profiler",
      .usage = "TRACE... -o FILE [--to FORMAT] [--since TIME] [--until TIME]",
      .example = "jitprobe convert trace.jpt -o trace.pftrace",
      .options = {{"TRACE", "", "A trace file, or - for standard input; several share one timeline",
                   &settings->inputs, true},
                  {"-o,--output", "FILE", "The result, or - for standard output", &settings->output,
                   true},
                  {"--to", "FORMAT", "perfetto (the default), json, systrace, pprof or firefox",
                   &settings->format},
                  {"--since", "TIME",
                   "Leave out what is earlier, such as 1.5s or 20ms from the start",
                   &settings->since},
                  {"--until", "TIME", "Leave out what is later", &settings->until}},
      .run = [settings] { return convert(*settings); }};
}

}  // namespace jitprobe::cli
