// Turns the pool's chunks into blocks of the file. One thread calls it, and each call may throw if
// the file can't be written.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "recorder/chunk_pool.h"
#include "recorder/ring.h"
#include "recorder/source.h"

namespace jitprobe {

class Drain {
 public:
  Drain(TraceFile& file, std::span<Source* const> sources);

  /// Packs up to so many of the chunks that writers have given back, and offers them again. Returns
  /// how many it took.
  size_t take_full_chunks(size_t limit);
  /// Returns the time of CLOCK_MONOTONIC up to which they have given all.
  uint64_t take_from_sources(bool is_last);
  void add_loss_report(std::string reason);
  /// See Recording::ask_for_name.
  void answer_questions();
  void reclaim_from_ended_processes();

  /// Writes all that is committed. If nobody can write any more, it also takes the pool out of the
  /// file.
  void finish();

 private:
  struct Process {
    format::ProcessIdentity identity;
    bool is_defined = false;
  };

  Process& process_of(const TakenChunk& chunk);
  void define_process(const TakenChunk& chunk);
  bool has_ended(const TakenChunk& chunk);

  void pack_events(TakenChunk& chunk, uint64_t fill);
  void pack_counters(const TakenChunk& chunk);
  void pack_all_definitions();
  /// Returns the ticks up to which no thread has an event in the making.
  uint64_t pack_all_events();
  size_t pack_given_back(size_t limit);
  void write();
  void write_horizon();
  void pack_definitions_between_forks();
  void prune_if_due();

  TraceFile& file_;
  std::span<Source* const> sources_;
  BlockHeap heap_{file_};
  ChunkPool pool_{file_, heap_};
  blocks::BlockWriter writer_{file_.run()};
  std::optional<Ring> ring_;
  std::map<uint32_t, Process> processes_;                             ///< those that have not ended
  std::vector<std::pair<format::ChunkHeader*, uint64_t>> unwritten_;  ///< with their new `drained`
  uint64_t end_at_horizon_ = 0;
  bool is_finishing_ = false;
};

}  // namespace jitprobe
