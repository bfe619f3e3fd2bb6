#include "runtime/recorder.h"

#include <jitprobe/exception.h>

#include <fmt/format.h>
#include <linux/membarrier.h>
#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

#include "runtime/clock.h"
#include "runtime/clock_choice.h"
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

void write_definition(Recording& recording, std::string_view definition) {
  const auto size = static_cast<uint32_t>(definition.size());
  // After a part of one, no other could be found.
  bool& broken = recording.definition_stream().broken;
  broken = broken ||
           !append_to_stream(recording, {reinterpret_cast<const char*>(&size), sizeof size}) ||
           !append_to_stream(recording, definition);
  if (broken) ++shared(recording.header().dropped_definitions);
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
    while (lane->idle == 0 && lane->in_callback == 0) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::yield();
    }
  }
  return true;
}

struct Recorder {
  Recorder() {
    if (const char* path = secure_getenv(kTraceVariable); path != nullptr && *path != '\0') {
      try {
        from_environment = open_recording(path);
        active_recording = from_environment;
      } catch (const Exception& error) {
        write_to_stderr(fmt::format("jitprobe: {}. This process is not recorded.\n", error.what()));
      }
    }
    clock = from_environment != nullptr ? from_environment->header().clock : choose_clock();
  }

  /// Returns whether nothing uses the former recording any more.
  bool switch_to(Recording* recording) {
    const bool was_recording = active_recording.exchange(nullptr) != nullptr;
    clear_lanes();
    const bool quiet = !was_recording || wait_for_probes();
    active_recording = recording;
    return quiet;
  }

  void begin_fork() {
    mutex.lock();
    if (is_unwiped != nullptr) *is_unwiped = true;
  }

  /// QEMU's user mode accepts MADV_WIPEONFORK, and ignores it.
  void end_fork_in_child() {
    if (is_unwiped != nullptr && *is_unwiped) {
      wipe_lanes();
      for (Recording* recording : {from_environment, of_session}) {
        if (recording != nullptr) recording->wipe();
      }
    }
    mutex.unlock();
  }

  std::mutex mutex;
  bool* is_unwiped = map_fork_local<bool>();
  format::Clock clock;
  std::map<uint32_t, std::string> definitions;
  /// Stays open through a session, and goes on being given the definitions.
  Recording* from_environment = nullptr;
  Recording* of_session = nullptr;
};

/// Never destroyed: threads may run probes while the process exits.
Recorder& instance() {
  static Recorder* const recorder = [] {
    auto* made = new Recorder;
    pthread_atfork([] { instance().begin_fork(); }, [] { instance().mutex.unlock(); },
                   [] { instance().end_fork_in_child(); });
    return made;
  }();
  return *recorder;
}

void for_each_recording(auto action) {
  const std::scoped_lock lock(instance().mutex);
  for (Recording* recording : {instance().from_environment, instance().of_session}) {
    if (recording != nullptr) action(*recording);
  }
}

}  // namespace

format::Clock clock() { return instance().clock; }
uint64_t now() { return read_ticks(clock()); }

uint32_t reserve_id() {
  // The child of a fork first settles which ids are its parent's.
  for_each_recording([](Recording& recording) { recording.identity(); });
  const uint32_t id = next_definition_id++;
  if (id == UINT32_MAX) {
    --next_definition_id;
    throw Exception("this process has used up its 4,294,967,294 probes and pieces of code");
  }
  return id;
}

void define(uint32_t id, std::string definition) {
  Recorder& recorder = instance();
  const std::scoped_lock lock(recorder.mutex);
  for (Recording* recording : {recorder.from_environment, recorder.of_session}) {
    if (recording != nullptr) write_definition(*recording, definition);
  }
  recorder.definitions.emplace_hint(recorder.definitions.end(), id, std::move(definition));
}

void forget(uint32_t id) {
  const std::scoped_lock lock(instance().mutex);
  instance().definitions.erase(id);
}

std::string definition(uint32_t id) {
  const std::scoped_lock lock(instance().mutex);
  return instance().definitions.at(id);
}

void write_once(std::string_view definition) {
  for_each_recording([&](Recording& recording) { write_definition(recording, definition); });
}

void begin_session(const std::filesystem::path& path) {
  Recorder& recorder = instance();
  const std::scoped_lock lock(recorder.mutex);
  recorder.of_session = open_recording(path.c_str());
  for (const auto& [id, definition] : recorder.definitions) {
    write_definition(*recorder.of_session, definition);
  }
  recorder.switch_to(recorder.of_session);
}

void end_session() {
  Recorder& recorder = instance();
  const std::scoped_lock lock(recorder.mutex);
  // Left mapped, a thread that is still inside a probe can finish its record.
  if (recorder.switch_to(recorder.from_environment)) recorder.of_session->close();
  recorder.of_session = nullptr;
}

}  // namespace jitprobe::recorder
