#include "jit/orc/linked_object.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/ExecutionEngine/JITLink/JITLink.h>
#include <llvm/ExecutionEngine/Orc/Debugging/DebugInfoSupport.h>
#include <llvm/Object/StackMapParser.h>

#include <algorithm>
#include <tuple>

#include "jit/orc/names.h"
#include "jit/orc/plan.h"

namespace jitprobe::orc {
namespace {

using llvm::jitlink::Block;
using llvm::jitlink::LinkGraph;
using StackMaps = llvm::StackMapParser<llvm::endianness::native>;

// In the stack map section, the list of functions follows the header. Each starts with its address.
constexpr uint32_t kFirstFunctionOffset = 16;
constexpr uint32_t kFunctionRecordSize = 24;

/// JITLink makes one block of each ELF section.
Block* block_of(LinkGraph& graph, std::string_view name) {
  llvm::jitlink::Section* section = graph.findSectionByName(name);
  return section == nullptr || section->empty() ? nullptr : *section->blocks().begin();
}

bool has_lines(LinkGraph& graph) { return block_of(graph, ".debug_line") != nullptr; }

Place place_of(const StackMaps& maps, const StackMaps::LocationAccessor& location) {
  using enum StackMaps::LocationKind;
  const uint32_t reg = location.getDwarfRegNum();
  switch (location.getKind()) {
    case Register: return {Place::Kind::in_register, reg, location.getOffset()};
    case Direct: return {Place::Kind::frame_address, reg, location.getOffset()};
    case Indirect: return {Place::Kind::in_frame, reg, location.getOffset()};
    case Constant:
      return {Place::Kind::constant, 0, static_cast<int32_t>(location.getSmallConstant())};
    case ConstantIndex: break;
  }
  return {Place::Kind::constant, 0,
          static_cast<int64_t>(maps.getConstant(location.getConstantIndex()).getValue())};
}

void check(llvm::Error error) {
  if (error) throw Exception(llvm::toString(std::move(error)));
}

}  // namespace

void LinkedObject::read(LinkGraph& graph) {
  read_functions(graph);
  if (const Block* plans = block_of(graph, kPlanSection)) {
    plans_.assign(plans->getContent().data(), plans->getSize());
    read_sites(graph);
  }
  if (has_lines(graph)) check(llvm::orc::preserveDebugSections(graph));
}

void LinkedObject::read_functions(LinkGraph& graph) {
  for (llvm::jitlink::Symbol* symbol : graph.defined_symbols()) {
    const llvm::jitlink::Section& section = symbol->getBlock().getSection();
    const bool is_code =
        llvm::to_underlying(section.getMemProt()) & llvm::to_underlying(llvm::orc::MemProt::Exec);
    if (!is_code || !symbol->hasName() || symbol->getSize() == 0) continue;
    functions_.push_back({.block = &symbol->getBlock(),
                          .offset = symbol->getOffset(),
                          .size = symbol->getSize(),
                          .name = display_name(symbol->getName())});
  }
  // Of a function's aliases, one stays.
  std::ranges::sort(functions_, {}, [](const Function& each) {
    return std::tie(each.block, each.offset, each.name);
  });
  const auto aliases = std::ranges::unique(
      functions_, {}, [](const Function& each) { return std::tie(each.block, each.offset); });
  functions_.erase(aliases.begin(), aliases.end());
}

void LinkedObject::read_sites(LinkGraph& graph) {
  const Block* map_block = block_of(graph, ".llvm_stackmaps");
  if (map_block == nullptr) return;
  const llvm::StringRef plans = plans_;
  const llvm::ArrayRef bytes(reinterpret_cast<const uint8_t*>(map_block->getContent().data()),
                             map_block->getSize());
  check(StackMaps::validateHeader(bytes));
  const StackMaps maps(bytes);

  llvm::DenseMap<uint32_t, const llvm::jitlink::Edge*> relocations;
  for (const llvm::jitlink::Edge& edge : map_block->edges()) relocations[edge.getOffset()] = &edge;

  uint32_t next_record = 0;
  for (uint32_t index = 0; index < maps.getNumFunctions(); ++index) {
    const uint32_t first = next_record;
    next_record += maps.getFunction(index).getRecordCount();
    const auto* function = relocations.lookup(kFirstFunctionOffset + (index * kFunctionRecordSize));
    // A weak function has become external if another object's copy was chosen.
    if (function == nullptr || !function->getTarget().isDefined()) continue;
    llvm::jitlink::Symbol& target = function->getTarget();
    for (uint32_t number = first; number < next_record; ++number) {
      const auto record = maps.getRecord(number);
      if (record.getID() >> 32 != kPatchpointTag) continue;
      std::vector<Place> places;
      for (const auto& location : record.locations()) places.push_back(place_of(maps, location));
      Probe probe = decode_plan(plans.substr(static_cast<uint32_t>(record.getID())));
      place_values(probe, places);
      sites_.push_back(
          {.block = &target.getBlock(),
           .offset = target.getOffset() + function->getAddend() + record.getInstructionOffset(),
           .probe = std::move(probe)});
    }
  }
}

void LinkedObject::write_sites(LinkGraph& graph) {
  const llvm::DenseSet<Block*> kept(graph.blocks().begin(), graph.blocks().end());
  std::erase_if(functions_, [&](const Function& each) { return !kept.contains(each.block); });
  for (Function& function : functions_) {
    function.address = function.block->getAddress().getValue() + function.offset;
  }
  if (has_lines(graph)) read_lines(graph);

  for (ReservedSite& site : std::exchange(sites_, {})) {
    if (!kept.contains(site.block)) continue;
    const std::vector<uint8_t> bytes = emit_probe(std::move(site.probe));
    if (bytes.size() != jitprobe_site_size() ||
        site.offset + bytes.size() > site.block->getSize()) {
      throw Exception("a site does not fit its patchpoint: compile the object with this jitprobe");
    }
    std::ranges::copy(bytes, &site.block->getAlreadyMutableContent()[site.offset]);
  }
}

void LinkedObject::read_lines(LinkGraph& graph) {
  auto dwarf = llvm::orc::createDWARFContext(graph);
  check(dwarf.takeError());
  const llvm::DILineInfoSpecifier with_paths(
      llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath, llvm::DINameKind::None);
  for (Function& function : functions_) {
    for (auto& [address, row] :
         dwarf->first->getLineInfoForAddressRange({function.address}, function.size, with_paths)) {
      const uint64_t offset = std::max(address, function.address) - function.address;
      function.lines.push_back({static_cast<uint32_t>(offset), std::move(row.FileName), row.Line});
    }
  }
}

std::vector<jitprobe_counter_site> LinkedObject::counts_in(const Function& function) const {
  const auto first_from = [&](uint64_t offset) {
    return std::ranges::lower_bound(
        counts_, std::pair(function.block, offset), {},
        [](const LinkedCount& each) { return std::pair(each.block, each.offset); });
  };
  std::vector<jitprobe_counter_site> sites;
  for (const LinkedCount& count :
       std::span(first_from(function.offset), first_from(function.offset + function.size))) {
    sites.push_back(
        {count.site, static_cast<uint32_t>(count.offset - function.offset), count.size});
  }
  return sites;
}

void LinkedObject::register_functions(std::vector<const void*>& registered) {
  for (const Function& function : functions_) {
    const auto* code = reinterpret_cast<const void*>(function.address);
    register_code(code, function.size, function.name, function.lines, counts_in(function));
    registered.push_back(code);
  }
}

}  // namespace jitprobe::orc
