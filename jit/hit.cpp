#include "jit/hit.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "printer/escape.h"
#include "printer/values.h"
#include "probes/capture.h"
#include "runtime/hit_safe.h"
#include "runtime/lanes.h"
#include "runtime/record_writer.h"

namespace jitprobe {
namespace {

/// One write keeps the text of a hit together among threads, and takes none of stdio's locks.
/// libc's write would be a cancellation point.
void print_now(std::string_view text) {
  while (!text.empty()) {
    const long written = system_call(SYS_write, STDERR_FILENO, text.data(), text.size());
    if (written < 0 && written != -EINTR) return;
    if (written > 0) text.remove_prefix(written);
  }
}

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
    print_now(text);
  }
}

void report_exception(const Site& site, std::string_view what) {
  print_now(fmt::format("jitprobe: the callback of '{}' threw, and the program goes on: {}\n",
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
