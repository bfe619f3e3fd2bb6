#include "jit/orc/counter_links.h"

#include <llvm/ExecutionEngine/JITLink/JITLink.h>

#include <algorithm>
#include <tuple>

#include "jit/orc/architecture.h"
#include "jit/orc/plan.h"

namespace jitprobe::orc {
namespace {

using llvm::jitlink::LinkGraph;
using llvm::jitlink::Symbol;
using Sites = llvm::DenseMap<const Symbol*, uint32_t>;

/// Returns the site of each counter's symbol.
Sites define_symbols(LinkGraph& graph, llvm::StringRef plans) {
  int32_t in_thread = 0;
  const void* finder = nullptr;
  detail::succeed(jitprobe_locate_counters(&in_thread, &finder));
  // In the order of the module, so that the counters of a function lie side by side.
  std::vector<std::pair<size_t, Symbol*>> counters;
  for (Symbol* symbol : llvm::to_vector(graph.external_symbols())) {
    llvm::StringRef name = symbol->getName();
    if (name == kCountersSymbol) graph.makeAbsolute(*symbol, llvm::orc::ExecutorAddr(in_thread));
    if (name == kFinderSymbol)
      graph.makeAbsolute(*symbol, llvm::orc::ExecutorAddr::fromPtr(finder));
    if (size_t plan = 0; name.consume_front(kCounterSymbol) && !name.getAsInteger(10, plan)) {
      counters.emplace_back(plan, symbol);
    }
  }
  std::ranges::sort(counters);
  Sites sites;
  for (const auto& [plan, symbol] : counters) {
    const detail::ProbeWriter probe(decode_plan(plans.substr(plan)));
    uint32_t offset = 0;
    detail::succeed(jitprobe_emit_counter(probe.get(), &sites[symbol], &offset));
    graph.makeAbsolute(*symbol, llvm::orc::ExecutorAddr(offset));
  }
  return sites;
}

}  // namespace

std::vector<LinkedCount> link_counts(LinkGraph& graph, std::string_view plans) {
  const Sites sites = define_symbols(graph, plans);
  std::vector<LinkedCount> counts;
  for (llvm::jitlink::Block* block : graph.blocks()) {
    for (const llvm::jitlink::Edge& edge : block->edges()) {
      const auto site = sites.find(&edge.getTarget());
      if (site == sites.end()) continue;
      const auto [offset, size] =
          architecture::count_around(block->getContent().data(), edge.getOffset());
      counts.push_back({block, offset, size, site->second});
    }
  }
  std::ranges::sort(counts, {},
                    [](const LinkedCount& each) { return std::tie(each.block, each.offset); });
  return counts;
}

}  // namespace jitprobe::orc
