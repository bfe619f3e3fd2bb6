// Numbers for the frames and stacks of samples, as other tools' tables have them.
#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <unordered_map>
#include <vector>

#include "trace/model/samples.h"

namespace jitprobe::trace {

/// Each stack is a node, and comes after its parent.
class CallTree {
 public:
  static constexpr uint32_t kRoot = UINT32_MAX;

  struct Node {
    uint32_t parent;
    uint32_t frame;
  };

  /// `id_of` numbers a frame, at whatever grain is wanted.
  uint32_t add(std::span<const Frame> stack, auto id_of) {
    uint32_t node = kRoot;
    for (const Frame& frame : std::views::reverse(stack)) {
      const Node child = {node, id_of(frame)};
      const auto [entry, is_new] =
          ids_.try_emplace(uint64_t{node} << 32 | child.frame, nodes_.size());
      if (is_new) nodes_.push_back(child);
      node = entry->second;
    }
    return node;
  }

  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  std::vector<Node> nodes_;
  std::unordered_map<uint64_t, uint32_t> ids_;
};

/// Each place in a symbol's code once.
class FrameTable {
 public:
  uint32_t id_of(const Frame& frame) {
    const auto [entry, is_new] =
        ids_.try_emplace(uint64_t{frame.symbol->index} << 32 | frame.offset, frames_.size());
    if (is_new) frames_.push_back(frame);
    return entry->second;
  }

  /// They point into the model.
  const std::vector<Frame>& frames() const { return frames_; }

 private:
  std::vector<Frame> frames_;
  std::unordered_map<uint64_t, uint32_t> ids_;
};

}  // namespace jitprobe::trace
