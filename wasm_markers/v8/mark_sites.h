// The probe site of each mark id in this process.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "wasm_markers/module_marks.h"

namespace jitprobe::v8 {

/// V8 compiles on many threads, and any of them may call this.
class MarkSites {
 public:
  /// Names the id in code that is compiled from now on. An id keeps its first name.
  void add_name(const wasm::NamedMarker& marker);

  /// Machine code that records the mark, at any address and in any number of copies.
  std::vector<uint8_t> code_for(uint32_t id);

 private:
  struct MarkSite {
    std::string name;
    bool is_listed = false;
    std::vector<wasm::MarkValue> values;
    std::vector<uint8_t> code;
    bool warned_of_clash = false;
    bool has_mixed_values = false;
  };

  std::mutex mutex_;
  std::unordered_map<uint32_t, MarkSite> sites_;
};

}  // namespace jitprobe::v8
