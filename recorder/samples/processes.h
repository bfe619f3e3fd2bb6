// The sampled processes: their threads and their code, as the kernel's records and the engines'
// announcements change them in time order.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "recorder/perf/records.h"
#include "recorder/symbols/address_space.h"
#include "recorder/symbols/code_file.h"

namespace jitprobe::sampling {

class Processes {
 public:
  /// A process that runs one of `engines`, by the start of its file's name, leaves a perf map or a
  /// jitdump only because we have asked for it.
  explicit Processes(std::vector<std::string> engines);
  /// Removes those files.
  ~Processes();
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;

  /// For one that ran before the sampling began.
  void add_running(pid_t pid);

  /// Comes before each batch of records.
  void read_announcements();
  void advance_to(uint64_t time);
  /// Any but a sample.
  void apply(const perf::Record& record);

  /// Both are for a sample.
  symbols::AddressSpace& space_of(const perf::RecordId& id);
  const format::TaskName& name_of(const perf::RecordId& id);

  /// Files of names, or entries in them, that were damaged or another user's.
  uint64_t unusable_symbols() const { return unusable_ + surroundings_.modules.unusable(); }

 private:
  struct Process {
    symbols::AddressSpace space;
    time_t start = 0;  ///< a map that is older is of another process
    uid_t owner = 0;
    std::unordered_map<uint32_t, format::TaskName> threads;
    std::vector<std::shared_ptr<symbols::CodeFile>> files;
    std::vector<std::string> jitdumps;  ///< their paths
    uint64_t looked_for_map_ns = 0;     ///< UINT64_MAX once it was found
    bool runs_engine = false;
  };

  Process& process_of(pid_t pid);
  Process& start(pid_t pid, uint64_t since_ns, symbols::AddressSpace space);
  void add_mapping(pid_t pid, const symbols::Mapping& mapping);
  void add_fork(const perf::Record& record);
  void add_name(const perf::Record& record);
  void add_exit(const perf::RecordId& id);
  void look_for_map(pid_t pid, Process& process);
  bool is_owners(int fd, pid_t pid, Process& process);
  void read(symbols::CodeFile& file, pid_t pid, uint64_t since);
  const symbols::Announcement* next_announcement(pid_t pid, uint64_t address) const;

  std::vector<std::string> engines_;
  symbols::Surroundings surroundings_;
  symbols::CodeLog log_;
  std::unordered_map<pid_t, Process> processes_;
  std::multimap<uint64_t, symbols::Announcement> pending_;
  uint64_t unusable_ = 0;
};

}  // namespace jitprobe::sampling
