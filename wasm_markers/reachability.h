// Tells dead code from live code, during a walk over a function.
#pragma once

#include <span>
#include <vector>

#include "wasm_markers/walker.h"

namespace jitprobe::wasm {

class Reachability {
 public:
  /// Whether control can come to the next instruction from the one before it.
  [[nodiscard]] bool live() const { return live_; }

  void pass(const Instruction& instruction, std::span<const Label> labels) {
    using enum Flow;
    const Flow flow = instruction.flow;
    if (live_ && (flow == branch || flow == branch_if || flow == try_table)) reach(labels);
    switch (flow) {
      case block:
      case loop:
      case if_:
      case try_:
      case try_table: blocks_.push_back({.flow = flow, .entered = live_}); break;
      case else_:
      case catch_:
        blocks_.back().flow = block;
        blocks_.back().left |= live_;
        live_ = blocks_.back().entered;
        break;
      case end:
      case delegate:
        live_ |= blocks_.back().left || (blocks_.back().flow == if_ && blocks_.back().entered);
        blocks_.pop_back();
        break;
      case branch:
      case return_:
      case tail_call:
      case throw_:
      case unreachable: live_ = false; break;
      default: break;
    }
  }

 private:
  struct Block {
    Flow flow;
    bool entered;
    bool left = false;  ///< by a jump to behind its end
  };

  void reach(std::span<const Label> labels) {
    for (const Label& label : labels) {
      if (label.value == blocks_.size()) continue;
      Block& target = blocks_[blocks_.size() - 1 - label.value];
      target.left |= target.flow != Flow::loop;
    }
  }

  std::vector<Block> blocks_;
  bool live_ = true;
};

}  // namespace jitprobe::wasm
