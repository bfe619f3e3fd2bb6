// Which process a definition belongs to: a fork has its parent's up to `first_id`.
#pragma once

#include <cstdint>
#include <map>

#include "runtime/format.h"

namespace jitprobe {

/// A process, and a number that is unique within it.
using DefinitionKey = uint64_t;

constexpr DefinitionKey key_of(uint32_t process, uint32_t id) {
  return DefinitionKey{process} << 32 | id;
}
constexpr uint32_t process_of(DefinitionKey key) { return static_cast<uint32_t>(key >> 32); }
constexpr uint32_t id_of(DefinitionKey key) { return static_cast<uint32_t>(key); }

class Lineage {
 public:
  struct Node {
    format::ProcessIdentity identity;
    uint32_t depth = 0;
    const Node* ancestor = nullptr;  ///< far enough up to make searches logarithmic
  };

  /// Returns false, and changes nothing, if the process is known.
  bool add(format::ProcessIdentity identity);

  /// Of the definition that `process` means by `id`.
  DefinitionKey find(uint32_t process, uint32_t id) const;

  /// By number, so a parent comes before its children.
  const std::map<uint32_t, Node>& processes() const { return processes_; }

 private:
  const Node* node_of(uint32_t process) const;

  std::map<uint32_t, Node> processes_;
};

}  // namespace jitprobe
