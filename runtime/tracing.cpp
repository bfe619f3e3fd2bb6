#include "runtime/tracing.h"

#include <jitprobe/exception.h>

#include <fmt/format.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include "runtime/clock.h"
#include "runtime/clock_choice.h"
#include "runtime/counters.h"
#include "runtime/environment.h"
#include "runtime/hit_safe.h"
#include "runtime/lanes.h"
#include "runtime/pool.h"
#include "runtime/stderr.h"

namespace jitprobe::tracing {
namespace {

// A thread that is stopped inside a probe must not hold up the end of a session.
constexpr auto kLongestWaitForProbes = std::chrono::milliseconds(200);

format::TaskName process_name() {
  format::TaskName name{};
  std::string_view(program_invocation_short_name).copy(name.data(), name.size() - 1);
  if (name[0] == '\0') name[0] = '?';
  return name;
}

Recording* open_recording(const std::string& path, int& error) {
  note_address_space_limit();
  return Recording::open(path.c_str(), process_name(), own_pid_namespace(), error);
}

std::string describe_failure(const std::string& path, int error) {
  const char* cause = error == EINVAL   ? "it is not a trace of this library's version"
                      : error == ESTALE ? "another recording has taken its place"
                                        : std::strerror(error);
  return fmt::format("can't record into {}: {}", path, cause);
}

/// Another recording may have moved ours aside.
Recording* open_own_run(const std::string& path, std::optional<uint64_t> mark, int& error) {
  Recording* recording = open_recording(path, error);
  if (recording == nullptr || !mark || mark_of(recording->header().run) == *mark) return recording;
  recording->close();
  recording = open_recording(path + ".old", error);
  if (recording != nullptr && mark_of(recording->header().run) == *mark) return recording;
  if (recording != nullptr) recording->close();
  error = ESTALE;
  return nullptr;
}

Recording* join_environment() {
  const std::optional<uint64_t> mark = inherited_mark();
  int error = 0;
  if (const char* path = secure_getenv(kTraceVariable); path != nullptr && *path != '\0') {
    if (Recording* recording = open_own_run(path, mark, error)) {
      recording->hold_lock();
      return recording;
    }
    write_to_stderr(fmt::format("jitprobe: {}. This process is not recorded.\n",
                                describe_failure(path, error)));
  }
  if (mark) report_stray(*mark, {error, getpid(), process_name()});
  return nullptr;
}

/// Returns false if there is none to be had.
bool take_definitions_chunk(Recording& recording) {
  recording.definitions() = recording.await(format::ChunkKind::definitions, pool::kDefinitionsLane);
  return recording.definitions() != nullptr;
}

/// A chunk starts with a definition, unless it says otherwise. So a reader finds its way again
/// after one that is damaged.
bool append_definition(Recording& recording, std::string_view bytes) {
  constexpr uint32_t kFull = format::kChunkSize - 1;
  const auto size = static_cast<uint32_t>(bytes.size());
  format::ChunkHeader*& chunk = recording.definitions();
  const bool fits = chunk != nullptr && chunk->continues == 0 &&
                    format::used_bytes(chunk->fill) + sizeof size + size <= kFull;
  if (!fits && !take_definitions_chunk(recording)) return false;
  recording.note_definitions();
  size_t used = format::used_bytes(chunk->fill);
  if (used + sizeof size > kFull) return false;  // Someone has written over the file.
  std::memcpy(reinterpret_cast<char*>(chunk) + used, &size, sizeof size);
  for (used += sizeof size;; used = sizeof *chunk) {
    const size_t copied = bytes.copy(reinterpret_cast<char*>(chunk) + used, kFull - used);
    shared(chunk->fill).store(used + copied, std::memory_order_release);
    bytes.remove_prefix(copied);
    if (bytes.empty()) return true;
    if (!take_definitions_chunk(recording)) return false;
    chunk->continues = 1;
  }
}

/// Whether every thread has been seen outside a probe since its lane was cleared.
bool wait_for_probes() {
  // Stubs have no fence between marking a lane busy and reading its chunk. This supplies one.
  if (system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) < 0 ||
      system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED) < 0) {
    return false;
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForProbes;
  while (is_any_inside_record()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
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

struct Traces {
  Traces() {
    reserve_lanes();
    note_time_namespace();
    if (Recording* recording = join_environment()) {
      active_recording = recordings.emplace_back(recording);
    }
    clock = recordings.empty() ? choose_clock() : recordings[0]->clock();
  }

  bool* is_unwiped = map_fork_local<bool>();
  format::Clock clock;
  /// The environment's stays open through a session, and goes on being given the definitions.
  std::vector<Recording*> recordings;
};

/// Never destroyed: threads may run probes while the process exits.
constinit std::atomic<Traces*> made_traces;

Traces& instance() {
  static Traces* const traces = [] {
    made_traces = new Traces;
    static constinit std::atomic<bool> was_inside_record;
    pthread_atfork([] { was_inside_record = before_fork(); }, nullptr,
                   [] { after_fork_in_child(was_inside_record); });
    return made_traces.load();
  }();
  return *traces;
}

}  // namespace

bool before_fork() {
  const Traces* traces = made_traces;
  if (traces == nullptr) return false;
  if (traces->is_unwiped != nullptr) shared(*traces->is_unwiped) = true;
  for (const Recording* recording : traces->recordings) {
    if (recording->is_ring()) ++shared(recording->header().pool.forks_begun);
  }
  return is_inside_record();
}

void after_fork_in_child(bool was_inside_record) {
  Traces* traces = made_traces;
  if (traces == nullptr) return;
  std::vector<Recording*>& all = traces->recordings;
  // QEMU's user mode accepts MADV_WIPEONFORK, and ignores it.
  if (traces->is_unwiped != nullptr && *traces->is_unwiped) {
    wipe_lanes();
    wipe_counters();
    for (Recording* recording : all) recording->wipe();
  }
  forget_own_lanes();
  if (was_inside_record && !all.empty()) {
    for (Recording*& recording : all) {
      if (Recording* next = recording->replace()) recording = next;
    }
    active_recording = all.back();
  }
  if (traces->clock == format::Clock::monotonic && !all.empty()) note_time_namespace();
  for (Recording* recording : all) recording->note_pid_namespace();
  settle_counters();
  // A ring keeps the definitions that live processes may need, and so must know of this one.
  for (Recording* recording : all) {
    if (!recording->is_ring()) continue;
    take_definitions_chunk(*recording);
    ++shared(recording->header().pool.forks_joined);
  }
}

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
  if (!append_definition(recording, definition)) recording.count_dropped_definition();
}

void write(std::string_view definition) {
  for (Recording* recording : recordings()) write(*recording, definition);
}

void begin_session(const std::filesystem::path& path,
                   const std::function<void(Recording&)>& define_all) {
  std::vector<Recording*>& all = instance().recordings;
  all.reserve(2);
  int error = 0;
  Recording* recording = open_recording(path, error);
  if (recording == nullptr) throw Exception(describe_failure(path, error));
  recording->note_own_recorder();
  try {
    define_all(*recording);
  } catch (...) {
    recording->close();
    throw;
  }
  all.push_back(recording);
  switch_to(recording);
}

void end_session() {
  std::vector<Recording*>& all = instance().recordings;
  Recording* ended = all.back();
  all.pop_back();
  // Left mapped, a thread that is still inside a probe can finish its record.
  if (switch_to(all.empty() ? nullptr : all.back())) ended->close();
}

}  // namespace jitprobe::tracing
