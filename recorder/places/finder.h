// Looks for the places of `--at` in all code that comes, and sets their breakpoints.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "probes/place.h"
#include "recorder/places/breakpoints.h"

namespace jitprobe::places {

class Finder : public sampling::CodeObserver {
 public:
  Finder(const std::vector<Place>& places, Breakpoints& breakpoints, HitLog& log);

  /// Until then, the code is that of a process which ran before we came.
  void begin() { has_begun_ = true; }
  /// Tells of the places that were never found.
  void finish();

  void on_mapping(pid_t pid, symbols::AddressSpace& space,
                  const symbols::Mapping& mapping) override;
  void on_code(pid_t pid, symbols::AddressSpace& space, uint64_t address, bool is_patched) override;
  void on_fork(pid_t parent, pid_t child) override { breakpoints_.note_fork(parent, child); }
  void on_end(pid_t pid) override { breakpoints_.note_end(pid); }

 private:
  struct Wanted {
    explicit Wanted(const Place& asked) : place(asked), values(asked) {}

    Place place;
    HitValues values;
    bool was_found = false;
    bool was_generated = false;
    bool was_interpreted = false;
    /// They are not told if it has matched generated code: `parse*` is hardly meant for libc.
    std::set<std::string> native_misses;
  };

  struct InFile {
    const Wanted* wanted;
    std::string name;
    uint64_t file_offset;
  };

  const std::vector<InFile>& search(const std::shared_ptr<symbols::ElfFile>& file,
                                    std::string_view file_name);
  bool starts_instruction(const std::string& name, uint64_t offset, uint32_t size,
                          const std::function<std::string(size_t)>& read_code);

  std::deque<Wanted> wanted_;
  Breakpoints& breakpoints_;
  HitLog& log_;
  std::map<std::weak_ptr<symbols::ElfFile>, std::vector<InFile>, std::owner_less<>> searched_;
  bool has_begun_ = false;
};

}  // namespace jitprobe::places
