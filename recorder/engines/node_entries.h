// In Node.js: the places of `record --at` that are entries of JavaScript functions.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "probes/place.h"

namespace jitprobe::engines {

/// Neither a patch nor a breakpoint would move with its code. Returns false if V8 can't be told.
bool hold_code_still();

/// As WebAssembly, its functions would have neither their names nor entries that can be patched.
void compile_asm_js_as_javascript();

/// All Workers share one.
class NodeEntries {
 public:
  /// Returns whether the function's entry needs no breakpoint.
  bool add_new(const CodeName& name, uint64_t address, uint32_t size);
  /// For one that was compiled before we came.
  void add_old(const CodeName& name);
  /// Says in the trace which those were.
  void report_old();

 private:
  const std::vector<uint8_t>& site_for(const Place& place, const CodeName& name);

  std::mutex mutex_;
  std::map<std::pair<const Place*, std::string>, std::vector<uint8_t>> sites_;
  std::map<std::string, std::string> function_named_;  ///< by its short name
  std::set<std::string> old_;
};

}  // namespace jitprobe::engines
