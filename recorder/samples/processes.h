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

/// Hears of each change, once it has been made.
class CodeObserver {
 public:
  virtual ~CodeObserver() = default;
  virtual void on_mapping(pid_t pid, symbols::AddressSpace& space,
                          const symbols::Mapping& mapping) = 0;
  virtual void on_code(pid_t pid, symbols::AddressSpace& space, uint64_t address,
                       bool is_patched) = 0;
  virtual void on_fork(pid_t parent, pid_t child) = 0;
  /// Also where it executes another program.
  virtual void on_end(pid_t pid) = 0;
};

class Processes {
 public:
  /// A process that runs one of `engines`, by the start of its file's name, leaves a perf map or a
  /// jitdump only because we have asked for it.
  Processes(std::vector<std::string> engines, const char* log_variable,
            CodeObserver* observer = nullptr);
  /// Removes those files.
  ~Processes();
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;

  /// For one that ran before the sampling began.
  void add_running(pid_t pid);

  /// Comes before each batch of records.
  void read_announcements();
  /// Without it, a perf map is looked for at its process's first sample.
  void look_for_maps();
  void advance_to(uint64_t time);
  /// Any but a sample.
  void apply(const perf::Record& record);

  /// These are for a sample.
  symbols::AddressSpace& space_of(const perf::RecordId& id);
  const format::TaskName& name_of(const perf::RecordId& id);
  /// That of its first thread, while that lives.
  const format::TaskName& process_name_of(const perf::RecordId& id);

  /// Files of names, or entries in them, that were damaged or another user's.
  uint64_t unusable_symbols() const { return unusable_ + surroundings_.modules.unusable(); }

 private:
  struct Process {
    symbols::AddressSpace space;
    time_t start = 0;  ///< a map that is older is of another process
    uid_t first_owner = 0;
    uid_t owner = first_owner;  ///< it may have made its files before a setuid
    std::shared_ptr<symbols::CodeFile> map;
    std::unordered_map<uint32_t, format::TaskName> threads;
    std::vector<std::shared_ptr<symbols::CodeFile>> dumps;
    std::vector<std::string> dump_paths;
    uint64_t looked_for_map_ns = 0;  ///< UINT64_MAX once it was found
    uint64_t map_since_ns = 0;       ///< when the one before it was removed
    bool runs_engine = false;

    bool owns(uid_t uid) const { return uid == first_owner || uid == owner; }
  };

  Process& process_of(pid_t pid);
  Process& start(pid_t pid, uint64_t since_ns, symbols::AddressSpace space);
  void add_mapping(pid_t pid, const symbols::Mapping& mapping);
  void add_fork(const perf::Record& record);
  void add_name(const perf::Record& record);
  void add_exit(const perf::RecordId& id);
  void look_for_map(pid_t pid, Process& process);
  static void remove_files_of(pid_t pid, const Process& process);
  bool is_owners(int fd, pid_t pid, Process& process);
  void read(symbols::CodeFile& file, pid_t pid, uint64_t since);
  const symbols::Announcement* next_announcement(pid_t pid, uint64_t address) const;

  std::vector<std::string> engines_;
  symbols::Surroundings surroundings_;
  symbols::CodeLog log_;
  CodeObserver* observer_;
  std::unordered_map<pid_t, Process> processes_;
  std::multimap<uint64_t, symbols::Announcement> pending_;
  uint64_t unusable_ = 0;
};

}  // namespace jitprobe::sampling
