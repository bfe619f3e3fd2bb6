// Which of the code that a process has registered lay at an address, at the time of a sample.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "probes/lineage.h"
#include "probes/range_map.h"
#include "trace/model/sink.h"

namespace jitprobe::trace::jpt {

class RegisteredCode {
 public:
  explicit RegisteredCode(const Lineage& lineage) : lineage_(lineage) {}

  void add_process(const format::ProcessIdentity& identity) {
    replays_[identity.pid].processes.push_back(identity.process);
  }
  void add(uint32_t process, uint32_t id, const Code& code) {
    changes_[process].push_back({code.load_time, &code, id});
  }
  void release(uint32_t process, const Code& code, int64_t time) {
    changes_[process].push_back({time, &code});
  }

  /// Ask in time order. Null if there was none.
  const Code* find(uint32_t pid, uint64_t address, int64_t time);

 private:
  struct Change {
    int64_t time;
    const Code* code;
    uint32_t id = 0;  ///< 0 for a release
  };

  /// The processes that have had a pid, each up to its first change that has yet to happen.
  struct Replay {
    std::vector<uint32_t> processes;
    std::vector<size_t> done;
    RangeMap<const Code*> code;
  };

  static void apply(Replay& replay, const Change& change);
  void inherit(Replay& replay, uint32_t process);

  const Lineage& lineage_;
  std::unordered_map<uint32_t, std::vector<Change>> changes_;  ///< by process
  std::unordered_map<uint32_t, Replay> replays_;               ///< by pid
};

}  // namespace jitprobe::trace::jpt
