#include "probes/lineage.h"

namespace jitprobe {

const Lineage::Node* Lineage::node_of(uint32_t process) const {
  const auto known = processes_.find(process);
  return known == processes_.end() ? nullptr : &known->second;
}

bool Lineage::add(format::ProcessIdentity identity) {
  // A parent is numbered before its child, so no line of ancestors is a circle.
  if (identity.parent >= identity.process) identity.parent = 0;
  if (identity.parent == 0) identity.first_id = 0;
  const auto [entry, is_new] = processes_.try_emplace(identity.process, Node{identity});
  const Node* parent = is_new && identity.parent != 0 ? node_of(identity.parent) : nullptr;
  if (parent == nullptr) return is_new;
  // Two jumps of equal length and a step make one, as in a skew-binary number.
  const Node* far = parent->ancestor;
  const Node* farther = far != nullptr ? far->ancestor : nullptr;
  const bool joins =
      farther != nullptr && parent->depth - far->depth == far->depth - farther->depth;
  entry->second.depth = parent->depth + 1;
  entry->second.ancestor = joins ? farther : parent;
  return true;
}

DefinitionKey Lineage::find(uint32_t process, uint32_t id) const {
  for (const Node* node = node_of(process); node != nullptr && id < node->identity.first_id;) {
    const bool can_jump = node->ancestor != nullptr && id < node->ancestor->identity.first_id;
    process = can_jump ? node->ancestor->identity.process : node->identity.parent;
    node = can_jump ? node->ancestor : node_of(process);
  }
  return key_of(process, id);
}

}  // namespace jitprobe
