#include "jit/hit.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string>

#include "printer/escape.h"
#include "printer/values.h"
#include "probes/capture.h"
#include "runtime/hit_safe.h"
#include "runtime/lanes.h"
#include "runtime/record_writer.h"

namespace jitprobe {
namespace {

/// One write keeps the text of a hit together among threads. A raw one takes none of stdio's locks,
/// and is no point at which a thread is cancelled. Returns 0 or an errno value.
long write_all(std::string_view text) {
  while (!text.empty()) {
    const long written = system_call(SYS_write, STDERR_FILENO, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (written == -EAGAIN) {
      pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
      system_call(SYS_ppoll, &writable, 1, 0, 0, 0);
    } else if (written != -EINTR) {
      return -written;
    }
  }
  return 0;
}

/// A closed pipe or a limit on file size must not end the program, so their signals are taken back.
void print_now(std::string_view text) {
  constexpr uint64_t kPipe = 1 << (SIGPIPE - 1);
  constexpr uint64_t kSize = 1 << (SIGXFSZ - 1);
  const uint64_t both = kPipe | kSize;
  uint64_t blocked = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, &both, &blocked, sizeof both);
  if (const long error = write_all(text); error == EPIPE || error == EFBIG) {
    const uint64_t raised = error == EPIPE ? kPipe : kSize;
    const timespec no_wait{};
    system_call(SYS_rt_sigtimedwait, &raised, 0, &no_wait, sizeof raised);
  }
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, 0, sizeof blocked);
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
