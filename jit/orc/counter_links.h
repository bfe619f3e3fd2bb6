// The linker's part in block counts (counts.h).
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace llvm::jitlink {
class Block;
class LinkGraph;
}  // namespace llvm::jitlink

namespace jitprobe::orc {

/// The instruction of a count.
struct LinkedCount {
  llvm::jitlink::Block* block;
  uint64_t offset;
  uint8_t size;
  uint32_t site;
};

/// After pruning, and before symbols are looked up. Makes a site for each count that is left, and
/// defines the symbols that counts use. The result is sorted by block and offset.
std::vector<LinkedCount> link_counts(llvm::jitlink::LinkGraph& graph, std::string_view plans);

}  // namespace jitprobe::orc
