#include <jitprobe/session.h>

#include <unistd.h>

#include <atomic>

#include "probes/definitions.h"
#include "runtime/lanes.h"
#include "runtime/recorder.h"
#include "runtime/trace_file.h"

namespace jitprobe {
namespace {

/// Held by the one Session that may live.
class SessionClaim {
 public:
  SessionClaim() {
    if (claimed.exchange(true)) throw Exception("a Session lives already: end it first");
  }
  ~SessionClaim() { claimed = false; }
  SessionClaim(const SessionClaim&) = delete;
  SessionClaim& operator=(const SessionClaim&) = delete;

 private:
  static inline std::atomic<bool> claimed;
};

}  // namespace

struct Session::State {
  State(const std::filesystem::path& path, SessionOptions options)
      : file(path, {.ring_bytes = options.ring_bytes, .clock = recorder::clock()}) {}

  SessionClaim claim;
  TraceFile file;
  pid_t maker = getpid();
};

Session::Session(const std::filesystem::path& path, SessionOptions options)
    : state_(std::make_unique<State>(path, options)) {
  report_loss("for a while, the program recorded into a Session of its own: " +
              state_->file.path().string());
  recorder::begin_session(state_->file.path());
}

Session::~Session() {
  recorder::end_session();
  if (getpid() == state_->maker) state_->file.finish(format::Ending::closed, 0);
}

bool is_recording() {
  recorder::clock();  // Joins the environment's trace.
  return active_recording != nullptr;
}

void report_loss(std::string_view reason) {
  recorder::write_once(encode(LossReport{std::string(reason)}));
}

}  // namespace jitprobe
