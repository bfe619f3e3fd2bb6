// The functions of the C API by which a program records itself.
#include <unistd.h>

#include "jit/api/status.h"
#include "recorder/recorder.h"
#include "runtime/lanes.h"
#include "runtime/tracing.h"

using namespace jitprobe;

struct jitprobe_session {  // NOLINT(readability-identifier-naming)
  Recorder recorder;
  pid_t maker = getpid();
};

namespace {

bool session_lives = false;

void write_loss(std::string reason) { tracing::write(encode(LossReport{std::move(reason)})); }

}  // namespace

jitprobe_status jitprobe_session_start(const char* path, const jitprobe_session_options* options,
                                       jitprobe_session** session) {
  return with_registry([&](const LockedRegistry& registry) {
    *required(session, "place for the session") = nullptr;
    if (options != nullptr && options->struct_size != sizeof *options) {
      throw Exception(fmt::format("the options' struct_size is {}, and this library knows only {}",
                                  options->struct_size, sizeof *options));
    }
    if (session_lives) throw Exception("a Session lives already: end it first");
    std::unique_ptr<jitprobe_session> made(new jitprobe_session{Recorder(
        required(path, "path"),
        {.ring_bytes = options != nullptr ? options->ring_bytes : 0, .clock = tracing::clock()})});
    write_loss("for a while, the program recorded into a Session of its own: " +
               made->recorder.path().string());
    tracing::begin_session(made->recorder.path(),
                           [&](Recording& recording) { registry->define_all(recording); });
    session_lives = true;
    *session = made.release();
  });
}

void jitprobe_session_end(jitprobe_session* session) {
  if (session == nullptr) return;
  with_registry([&](const LockedRegistry& /*registry*/) {
    session_lives = false;
    tracing::end_session();
    // A fork has a copy of the recorder, but not its thread.
    if (getpid() != session->maker) return;
    std::unique_ptr<jitprobe_session>(session)->recorder.finish(format::Ending::closed, 0);
  });
}

int jitprobe_is_recording() {
  const Uncancellable uncancellable;
  guarded(tracing::clock);  // Joins the environment's trace.
  return active_recording != nullptr ? 1 : 0;
}

jitprobe_status jitprobe_report_loss(const char* reason) {
  return with_registry(
      [&](const LockedRegistry& /*registry*/) { write_loss(required(reason, "reason")); });
}
