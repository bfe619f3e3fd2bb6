// Chooses the definitions that a ring still needs, and writes them anew. Counts cover the whole
// run: those of the sites that go are added up by name.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "probes/counts.h"
#include "probes/definitions.h"
#include "probes/lineage.h"
#include "recorder/blocks/block_writer.h"

namespace jitprobe {

class Pruning {
 public:
  using Visit = std::function<void(uint32_t process, std::string_view definition)>;
  /// Visits all definitions, in the same order each time.
  using Definitions = std::function<void(const Visit&)>;

  /// Keeps what the live processes can still hit.
  Pruning(Definitions definitions, const std::set<uint32_t>& live_processes);

  /// For the ring's events. Returns the bytes that it would not have kept otherwise.
  uint64_t keep_site(uint32_t process, uint32_t id);
  void keep_process(uint32_t process) { kept_processes_.insert(process); }

  /// The counts of what has gone are those of `process_of_the_ended`. Their names get so many
  /// bytes.
  void write(blocks::BlockWriter& writer, uint32_t process_of_the_ended, uint64_t room_for_names);

 private:
  static constexpr uint32_t kNever = UINT32_MAX;

  struct Entry {
    uint32_t process = 0;
    uint32_t id = 0;
    uint32_t size = 0;
    /// It is of use from its id up to that of its retirement, and a turn up to that of the next.
    uint32_t retired_at = 0;
    uint32_t turn_ends_at = 0;
    uint32_t counter = 0;
    bool is_kept = false;
    const Entry* remark_on = nullptr;  ///< kept if that is
    std::vector<Entry*> needs;
  };

  struct LastTurn {
    Entry* entry = nullptr;
    uint64_t counted_before = 0;
    bool has_written_any = false;
  };

  using Label = std::pair<std::string, std::optional<uint64_t>>;  ///< a name and a tag

  Entry* find(uint32_t process, uint32_t id);
  void add_named(Entry& entry, uint32_t id);
  void add_turn(Entry& entry, const Counts::Turn& turn);
  void survey(Entry& entry, const Definition& definition);
  void keep_what_lives();
  uint64_t keep(Entry& entry);

  void write_processes(blocks::BlockWriter& writer);
  void write_turn(blocks::BlockWriter& writer, const Entry& entry, std::string_view bytes);
  static void write_by_name(blocks::BlockWriter& writer, uint32_t process,
                            std::map<Label, uint64_t> hits, uint64_t room);

  Definitions definitions_;
  const std::set<uint32_t>& live_;
  std::deque<Entry> entries_;  ///< one for each definition
  std::unordered_map<DefinitionKey, Entry*> by_key_;
  std::unordered_map<DefinitionKey, LastTurn> last_turns_;  ///< by process and counter
  Lineage lineage_;
  Counts counts_;
  std::set<uint32_t> kept_processes_;
  std::deque<std::string> losses_;
};

}  // namespace jitprobe
