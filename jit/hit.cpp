#include "jit/hit.h"

#include <fmt/format.h>

#include <cerrno>
#include <string>

#include "printer/escape.h"
#include "printer/values.h"
#include "probes/capture.h"
#include "runtime/lanes.h"
#include "runtime/record_writer.h"
#include "runtime/stderr.h"

namespace jitprobe {
namespace {

[[gnu::noinline]] void capture_and_deliver(const Site& site, Context& context) {
  const bool recording = active_recording != nullptr;
  if (!recording && site.definition.kind != ProbeKind::print) return;
  ValueBuffer buffer;
  const std::span<const std::byte> values = capture_values(site, context, buffer);
  if (recording) {
    write_record(site.definition.id, site.timed, values);
  } else {
    std::string text;
    append_items(text, site.definition, values);
    write_to_stderr(text);
  }
}

void report_exception(const Site& site, std::string_view what) {
  write_to_stderr(fmt::format("jitprobe: the callback of '{}' threw, and the program goes on: {}\n",
                              escaped(site.switch_name()), escaped(what)));
}

}  // namespace

void handle_hit(const Site& site, Context& context) noexcept {
  const int program_errno = errno;
  try {
    if (site.callback) {
      site.callback(context);
    } else {
      capture_and_deliver(site, context);
    }
  } catch (const std::exception& error) {
    report_exception(site, error.what());
  } catch (...) {
    report_exception(site, "an exception of unknown type");
  }
  errno = program_errno;
}

}  // namespace jitprobe
