// One object on its way through JITLink: its functions, and the sites in them.
#pragma once

#include <jitprobe/probe.h>

#include <cstdint>
#include <string>
#include <vector>

#include "jit/orc/counter_links.h"

namespace jitprobe::orc {

class LinkedObject {
 public:
  /// Before pruning, which drops the stack maps, the plans and the symbols of local functions.
  void read(llvm::jitlink::LinkGraph& graph);

  /// After pruning.
  void link_counts(llvm::jitlink::LinkGraph& graph) { counts_ = orc::link_counts(graph, plans_); }

  /// Once all addresses are known, and while the code can be written.
  void write_sites(llvm::jitlink::LinkGraph& graph);

  /// Once the code is in place, and before it runs. Adds each function to `registered`.
  void register_functions(std::vector<const void*>& registered);

 private:
  struct Function {
    llvm::jitlink::Block* block;
    uint64_t offset;
    uint64_t size;
    std::string name;
    uint64_t address = 0;
    std::vector<SourceLine> lines;
  };

  struct ReservedSite {
    llvm::jitlink::Block* block;
    uint64_t offset;
    Probe probe;
  };

  void read_functions(llvm::jitlink::LinkGraph& graph);
  void read_sites(llvm::jitlink::LinkGraph& graph);
  void read_lines(llvm::jitlink::LinkGraph& graph);
  std::vector<jitprobe_counter_site> counts_in(const Function& function) const;

  std::vector<Function> functions_;
  std::string plans_;
  std::vector<ReservedSite> sites_;
  std::vector<LinkedCount> counts_;
};

}  // namespace jitprobe::orc
