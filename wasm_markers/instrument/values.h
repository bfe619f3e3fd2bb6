// What `--capture` asks for in WebAssembly, and the code that hands it to a mark.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "probes/capture_list.h"
#include "wasm_markers/instrument/module_writer.h"
#include "wasm_markers/mark_list.h"

namespace jitprobe::wasm {

/// Where a mark's value comes from, or the address of one in memory.
struct ValueSource {
  enum class Kind : uint8_t { none, local, global, result };

  Kind kind = Kind::none;
  uint32_t index = 0;
  uint8_t type = 0;
  int64_t offset = 0;

  bool operator==(const ValueSource&) const = default;
};

struct Captured {
  std::vector<MarkValue> values;
  std::vector<ValueSource> sources;  ///< one for each

  bool has_results() const;
  bool operator==(const Captured&) const = default;
};

enum class Moment : uint8_t { inside, exit, tail_call };

class Captures {
 public:
  /// Throws if the list is wrong.
  explicit Captures(const std::string& list);

  /// Those that the function has, and that are numbers. Arguments are left out at its exits, and
  /// results elsewhere.
  Captured at(const Module& module, const Function& function, Moment moment);
  /// Throws for an item that no mark has had.
  void check_all_are_used() const;

 private:
  struct Item {
    CaptureItem asked;
    ValueSource::Kind kind = ValueSource::Kind::none;
    std::optional<uint32_t> index;  ///< none for all
    bool is_argument = false;
    bool is_used = false;
  };

  static Item item_of(CaptureItem asked);

  std::vector<Item> items_;
};

inline void check_captures(const std::string& list) { const Captures checked(list); }

/// The types of the mark's arguments.
Buffer parameters_for(std::span<const MarkValue> values);

/// Pushes them. It never traps. The function's results are in the locals from `first_result` on.
void push_arguments(Buffer& code, const Module& module, const Captured& captured,
                    uint32_t first_result);

}  // namespace jitprobe::wasm
