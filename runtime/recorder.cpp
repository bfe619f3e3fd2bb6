#include "runtime/recorder.h"

#include <jitprobe/exception.h>

#include <fmt/format.h>
#include <linux/membarrier.h>
#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include "runtime/clock.h"
#include "runtime/clock_choice.h"
#include "runtime/counters.h"
#include "runtime/hit_safe.h"
#include "runtime/lanes.h"
#include "runtime/stderr.h"
#include "runtime/trace_file.h"

namespace jitprobe::recorder {
namespace {

// A thread that is stopped inside a probe must not hold up the end of a session.
constexpr auto kLongestWaitForProbes = std::chrono::milliseconds(200);

Recording* open_recording(const char* path) {
  format::TaskName name{};
  std::string_view(program_invocation_short_name).copy(name.data(), name.size() - 1);
  int error = 0;
  Recording* recording = Recording::open(path, name, error);
  if (recording == nullptr) {
    throw Exception(fmt::format(
        "can't record into {}: {}", path,
        error == EINVAL ? "it is not a trace of this library's version" : std::strerror(error)));
  }
  return recording;
}

bool append_to_stream(Recording& recording, std::string_view bytes) {
  format::ChunkHeader*& chunk = recording.definition_stream().chunk;
  constexpr uint32_t kFull = format::kChunkSize - 1;
  while (!bytes.empty()) {
    if (chunk == nullptr || chunk->fill == kFull) {
      // The data stays, and the program's resident size does not grow with its code.
      if (chunk != nullptr) madvise(chunk, format::kChunkSize, MADV_DONTNEED);
      chunk = recording.claim(format::ChunkKind::definitions);
      if (chunk == nullptr) return false;
    }
    const size_t copied =
        bytes.copy(reinterpret_cast<char*>(chunk) + chunk->fill, kFull - chunk->fill);
    shared(chunk->fill).store(chunk->fill + copied, std::memory_order_release);
    bytes.remove_prefix(copied);
  }
  return true;
}

/// Whether every thread has been seen outside a probe since its lane was cleared.
bool wait_for_probes() {
  // Stubs have no fence between marking a lane busy and reading its chunk. This supplies one.
  if (system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) < 0 ||
      system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED) < 0) {
    return false;
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForProbes;
  for (const Lane* lane = first_lane(); lane != nullptr; lane = lane->next) {
    while (lane->idle == 0 && lane->callback_mark == nullptr) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::yield();
    }
  }
  return true;
}

/// Returns whether nothing uses the former recording any more.
bool switch_to(Recording* recording) {
  const bool was_recording = active_recording.exchange(nullptr) != nullptr;
  clear_lanes();
  const bool quiet = !was_recording || wait_for_probes();
  active_recording = recording;
  move_counters();
  return quiet;
}

struct Recorder {
  Recorder() {
    if (const char* path = secure_getenv(kTraceVariable); path != nullptr && *path != '\0') {
      try {
        active_recording = recordings.emplace_back(open_recording(path));
      } catch (const Exception& error) {
        write_to_stderr(fmt::format("jitprobe: {}. This process is not recorded.\n", error.what()));
      }
    }
    clock = recordings.empty() ? choose_clock() : recordings[0]->header().clock;
  }

  /// QEMU's user mode accepts MADV_WIPEONFORK, and ignores it.
  void end_fork_in_child() const {
    if (is_unwiped != nullptr && *is_unwiped) {
      wipe_lanes();
      wipe_counters();
      for (Recording* recording : recordings) recording->wipe();
    }
    settle_counters();
  }

  bool* is_unwiped = map_fork_local<bool>();
  format::Clock clock;
  /// The environment's stays open through a session, and goes on being given the definitions.
  std::vector<Recording*> recordings;
};

/// Never destroyed: threads may run probes while the process exits.
Recorder& instance() {
  static Recorder* const recorder = [] {
    auto* made = new Recorder;
    const auto before_fork = [] {
      if (instance().is_unwiped != nullptr) std::atomic_ref(*instance().is_unwiped) = true;
    };
    pthread_atfork(before_fork, nullptr, [] { instance().end_fork_in_child(); });
    return made;
  }();
  return *recorder;
}

}  // namespace

format::Clock clock() { return instance().clock; }
uint64_t now() { return read_ticks(clock()); }

std::span<Recording* const> recordings() { return instance().recordings; }

uint32_t reserve_id() {
  // The child of a fork first settles which ids are its parent's.
  for (Recording* recording : recordings()) recording->identity();
  const uint32_t id = next_definition_id.load(std::memory_order_relaxed);
  if (id == UINT32_MAX) {
    throw Exception("this process has used up its 4,294,967,294 probes and pieces of code");
  }
  next_definition_id.store(id + 1, std::memory_order_release);
  return id;
}

void write(Recording& recording, std::string_view definition) {
  const auto size = static_cast<uint32_t>(definition.size());
  // After a part of one, no other could be found.
  bool& broken = recording.definition_stream().broken;
  broken = broken ||
           !append_to_stream(recording, {reinterpret_cast<const char*>(&size), sizeof size}) ||
           !append_to_stream(recording, definition);
  if (broken) ++shared(recording.header().dropped_definitions);
}

void write(std::string_view definition) {
  for (Recording* recording : recordings()) write(*recording, definition);
}

void begin_session(const std::filesystem::path& path,
                   const std::function<void(Recording&)>& define_all) {
  Recorder& recorder = instance();
  recorder.recordings.reserve(2);
  Recording* recording = open_recording(path.c_str());
  try {
    define_all(*recording);
  } catch (...) {
    recording->close();
    throw;
  }
  recorder.recordings.push_back(recording);
  switch_to(recording);
}

void end_session() {
  std::vector<Recording*>& all = instance().recordings;
  Recording* ended = all.back();
  all.pop_back();
  // Left mapped, a thread that is still inside a probe can finish its record.
  if (switch_to(all.empty() ? nullptr : all.back())) ended->close();
}

}  // namespace jitprobe::recorder
