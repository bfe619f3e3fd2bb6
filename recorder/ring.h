// Keeps a trace within its size: the oldest events go, and with them the definitions that nothing
// else needs.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "recorder/block_heap.h"

namespace jitprobe {

class Pruning;

class Ring {
 public:
  Ring(TraceFile& file, BlockHeap& heap);

  void note_block(const BlockHeap::Block& block);
  /// Each may mean that some definitions are of no more use.
  void note_definitions(std::string_view piece);
  void note_ended_process() { has_garbage_ = true; }

  void drop_oldest_events();

  bool is_pruning_due() const;
  /// First drain all definitions, and then all events. The writer is empty.
  void prune(blocks::BlockWriter& writer, const std::set<uint32_t>& live_processes);

 private:
  using Events = std::multimap<uint64_t, BlockHeap::Block>;

  Events::iterator drop(Events::iterator block);
  void keep_latest_events(Pruning& pruning, blocks::BlockWriter& writer);

  TraceFile& file_;
  BlockHeap& heap_;
  uint64_t size_;
  Events events_;  ///< and switches, by their last ticks
  uint64_t event_bytes_ = 0;
  std::vector<uint64_t> definitions_;  ///< their offsets, in the order of writing
  uint64_t definition_bytes_ = 0;
  uint64_t bytes_after_pruning_ = 0;
  bool has_garbage_ = false;
  uint32_t process_of_the_ended_ = 0;
};

}  // namespace jitprobe
