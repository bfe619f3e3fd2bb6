#include "jit/callbacks/hit.h"

#include <jitprobe/detail/probe_writer.h>

#include <fmt/format.h>

#include <cerrno>
#include <string>

#include "jit/callbacks/capture.h"
#include "jit/sites/costs.h"
#include "jit/sites/site_table.h"
#include "printer/escape.h"
#include "printer/values.h"
#include "runtime/lanes.h"
#include "runtime/stderr.h"

namespace jitprobe {
namespace {

[[gnu::noinline]] void capture_and_deliver(SiteNumber number, jitprobe_context& context,
                                           uint64_t since) {
  const Description& description = *site_of(number).description;
  const Shape& shape = *description.shape->layout;
  const bool recording = active_recording != nullptr;
  if (!recording && shape.definition.kind != ProbeKind::print) return;
  ValueBuffer buffer;
  const std::span<const std::byte> values = capture_values(description, context, buffer);
  if (recording) {
    if (since != 0) record_callback(since, 0);  // What comes before the event's time.
    write_record(dispatch_entry_of(number).id, shape.timed, values);
  } else {
    std::string text;
    append_items(text, whole_definition(shape.definition, {.texts = description.texts}), values);
    write_to_stderr(text);
  }
}

}  // namespace

void handle_hit(SiteNumber number, jitprobe_context& context) {
  const int program_errno = errno;
  const uint64_t since = active_recording != nullptr ? begin_timing_callback() : 0;
  try {
    const auto& closures = site_of(number).description->closures;
    if (!closures.empty() && closures[0]->callback != nullptr) {
      closures[0]->callback(closures[0]->user, &context);
    } else {
      capture_and_deliver(number, context, since);
    }
  } catch (...) {
    report_exception(number, detail::describe_exception());
  }
  if (since != 0) record_callback(since, callback_overhead_ps.load(std::memory_order_relaxed));
  errno = program_errno;
}

void report_exception(SiteNumber number, std::string_view what) {
  write_to_stderr(fmt::format("jitprobe: the callback of '{}' threw, and the program goes on: {}\n",
                              escaped(site_of(number).switch_name()), escaped(what)));
}

}  // namespace jitprobe
