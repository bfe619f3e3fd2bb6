// The code of one process, at the time of the sample that is being named.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "printer/listing.h"
#include "probes/range_map.h"
#include "recorder/symbols/modules.h"

namespace jitprobe::symbols {

struct Place {
  std::shared_ptr<Routine> routine;
  uint32_t offset = 0;
  ElfFile* elf = nullptr;  ///< that holds the address, also where an engine has named it
  uint64_t address_in_elf = 0;
};

/// What all address spaces use.
struct Surroundings {
  Modules modules;
  Disassembler disassembler;
  /// An engine may tell of code a moment after it has begun to run it. Null if it has not.
  std::function<const Announcement*(pid_t pid, uint64_t address)> next_announcement;
  uint64_t now_ns = 0;
};

/// The executable ones, from /proc.
std::vector<Mapping> mappings_of(pid_t pid);

class AddressSpace {
 public:
  AddressSpace(pid_t pid, Surroundings& surroundings) : pid_(pid), surroundings_(&surroundings) {}

  AddressSpace forked_as(pid_t pid) const;

  void map(const Mapping& mapping);
  void apply(Announcement announcement);

  /// Of the next instruction to run. It is always somewhere.
  Place running_at(uint64_t pc);
  /// Of the call that returns there. Nothing if there is no code.
  std::optional<Place> calling_before(uint64_t return_address);

  /// Null if there is none.
  std::shared_ptr<Routine> announced_at(uint64_t address, bool may_be_late = false);
  std::shared_ptr<ElfFile> file_at(uint64_t address);

  bool has_code_at(uint64_t address) { return regions_.find(address) != nullptr; }
  /// Fewer, or none, if they can't be had.
  std::string bytes_at(uint64_t address, size_t size);
  std::string bytes_of(const Routine& routine, size_t most) const;

 private:
  struct Region {
    Mapping mapping;
    std::optional<std::shared_ptr<ElfFile>> elf;  ///< once it was looked for
  };

  std::optional<Place> find(uint64_t address, uint64_t instruction);
  std::optional<Place> in_file(Region& region, uint64_t address);
  std::shared_ptr<Routine> unnamed_at(const Mapping& mapping, uint64_t instruction);
  bool is_still_there(Routine& unnamed) const;
  std::string read_memory(uint64_t address, size_t size) const;

  pid_t pid_;
  Surroundings* surroundings_;
  RangeMap<std::shared_ptr<Region>> regions_;
  RangeMap<std::shared_ptr<Routine>> announced_;
  RangeMap<std::shared_ptr<Routine>> unnamed_;
  std::shared_ptr<Routine> unreadable_;
  uint64_t next_look_at_proc_ns_ = 0;
};

}  // namespace jitprobe::symbols
