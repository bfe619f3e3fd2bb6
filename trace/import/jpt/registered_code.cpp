#include "trace/import/jpt/registered_code.h"

#include <algorithm>
#include <ranges>

namespace jitprobe::trace::jpt {

void RegisteredCode::apply(Replay& replay, const Change& change) {
  const uint64_t start = change.code->address;
  if (change.id != 0)
    return replay.code.replace(start, start + change.code->bytes.size(), change.code);
  const Code* const* now = replay.code.find(start);
  if (now != nullptr && *now == change.code) replay.code.erase(start, start + 1);
}

void RegisteredCode::inherit(Replay& replay, uint32_t process) {
  constexpr size_t kMostAncestors = 64;
  std::vector<format::ProcessIdentity> line;
  for (auto node = lineage_.processes().find(process);
       node != lineage_.processes().end() && line.size() < kMostAncestors;
       node = lineage_.processes().find(node->second.identity.parent)) {
    if (node->second.identity.parent == 0) break;
    line.push_back(node->second.identity);
  }
  for (const format::ProcessIdentity& child : std::views::reverse(line)) {
    for (const Change& change : changes_[child.parent]) {
      if (change.id >= child.first_id) break;
      if (change.id != 0) apply(replay, change);
    }
  }
}

const Code* RegisteredCode::find(uint32_t pid, uint64_t address, int64_t time) {
  const auto known = replays_.find(pid);
  if (known == replays_.end()) return nullptr;
  Replay& replay = known->second;
  for (size_t i = 0; i < replay.processes.size(); ++i) {
    if (i == replay.done.size()) {
      replay.done.push_back(0);
      inherit(replay, replay.processes[i]);
    }
    const std::vector<Change>& changes = changes_[replay.processes[i]];
    for (size_t& next = replay.done[i]; next < changes.size() && changes[next].time <= time;
         ++next) {
      apply(replay, changes[next]);
    }
  }
  const Code* const* code = replay.code.find(address);
  return code != nullptr ? *code : nullptr;
}

}  // namespace jitprobe::trace::jpt
