// Records the context switches of another program into its trace.
//
//   SwitchRecorder switches(file.path());   // then, from the same thread, start the program
//   switches.start();                       // then wait for the program's end
//   switches.finish();
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <thread>
#include <unordered_map>
#include <vector>

#include "runtime/recording.h"
#include "runtime/switches/perf_buffer.h"

namespace jitprobe {

class SwitchRecorder {
 public:
  /// Throws, with the trace untouched, if the system forbids it.
  explicit SwitchRecorder(const std::filesystem::path& trace);
  ~SwitchRecorder();
  SwitchRecorder(const SwitchRecorder&) = delete;
  SwitchRecorder& operator=(const SwitchRecorder&) = delete;

  /// Starts a thread that empties the kernel's buffers. It inherits the caller's signal mask.
  void start();
  /// Writes what is left, and returns how often a thread left a CPU other than by ending.
  uint64_t finish();

 private:
  void drain_until_stopped();
  void stop();
  /// Writes the events that are older than `horizon`, and keeps the others for the next call.
  void drain(uint64_t horizon);
  void handle(const PerfBuffer::Event& event);
  void write(const format::SwitchRecord& record);

  struct Close {
    void operator()(Recording* recording) const { recording->close(); }
  };

  std::deque<PerfBuffer> buffers_;
  std::unique_ptr<Recording, Close> recording_;
  format::ChunkHeader* chunk_ = nullptr;
  int stop_event_ = -1;
  std::thread drainer_;
  std::vector<PerfBuffer::Event> pending_;
  std::unordered_map<uint32_t, format::TaskName> names_;
  bool has_begun_ = false;
  uint64_t switches_ = 0;
  uint64_t without_room_ = 0;
};

}  // namespace jitprobe
