// From a sample's registers to its callers. Each architecture's folder has its own way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "recorder/symbols/address_space.h"

namespace jitprobe::sampling {

/// The kernel's bits for general_registers().
extern const uint64_t kRegisterMask;
/// Without it, stacks are what the kernel finds by frame pointers.
extern const bool kUsesStackCopy;

struct ThreadState {
  std::span<const uint64_t> registers;  ///< none for a 32-bit program
  std::span<const std::byte> stack;     ///< a copy of its top
  std::span<const uint64_t> chain;      ///< the return addresses that frame pointers lead to
  bool is_chain_cut = false;
};

struct Stack {
  std::vector<symbols::Place> frames;  ///< the innermost first
  bool is_cut = false;
};

/// Adds the callers to a stack that has its first frame.
void unwind(const ThreadState& state, symbols::AddressSpace& space, Stack& stack);

/// Adds those of the chain from this one on, for as long as they are in code.
inline void follow_chain(const ThreadState& state, size_t first, symbols::AddressSpace& space,
                         Stack& stack) {
  for (size_t i = first; i < state.chain.size(); ++i) {
    std::optional<symbols::Place> caller = space.calling_before(state.chain[i]);
    if (!caller) return;
    stack.frames.push_back(std::move(*caller));
  }
  stack.is_cut = state.is_chain_cut;
}

}  // namespace jitprobe::sampling
