#include "recorder/symbols/address_space.h"

#include <fmt/core.h>
#include <sys/uio.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <sstream>

#include "recorder/symbols/code_file.h"
#include "recorder/symbols/extent.h"

namespace jitprobe::symbols {
namespace {

using format::CodeKind;

/// How far unnamed code may reach on each side of its first sample.
constexpr uint64_t kReach = 16 << 10;
constexpr uint64_t kNsBetweenLooksAtProc = 100'000'000;

Place place_in(std::shared_ptr<Routine> routine, uint64_t address) {
  const auto offset = static_cast<uint32_t>(address - std::min(address, routine->symbol.address));
  return {std::move(routine), offset};
}

}  // namespace

std::vector<Mapping> mappings_of(pid_t pid) {
  std::vector<Mapping> mappings;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    Mapping mapping;
    char dash = 0;
    std::string rights;
    std::string device;
    fields >> std::hex >> mapping.start >> dash >> mapping.end >> rights >> mapping.offset >>
        device >> std::dec >> mapping.inode >> std::ws;
    std::getline(fields, mapping.path);
    if (rights.find('x') != std::string::npos) mappings.push_back(std::move(mapping));
  }
  return mappings;
}

AddressSpace AddressSpace::forked_as(pid_t pid) const {
  AddressSpace child = *this;
  child.pid_ = pid;
  return child;
}

// The kernel tells of no unmapping, and tells again of memory whose rights change.
void AddressSpace::map(const Mapping& mapping) {
  const auto* former = regions_.find(mapping.start);
  if (mapping.is_of_file() && former != nullptr && (*former)->mapping.path != mapping.path) {
    announced_.erase(mapping.start, mapping.end);
  }
  regions_.overlay(mapping.start, mapping.end, std::make_shared<Region>(Region{mapping}));
}

void AddressSpace::apply(Announcement announcement) {
  Routine& routine = announcement.routine;
  if (const uint64_t from = announcement.moved_from; from != 0) {
    const auto* former = announced_.find(from);
    if (former == nullptr) return;
    routine.symbol.kind = (*former)->symbol.kind;
    routine.symbol.name = (*former)->symbol.name;
    announced_.erase(from, from + 1);
  }
  const uint64_t start = routine.symbol.address;
  const uint64_t end = start + routine.size;
  if (start == end) return announced_.erase(start, start + 1);
  // It was looked ahead for.
  if (const auto* known = announced_.find(start);
      known != nullptr && (*known)->seen_at == announcement.monotonic_ns &&
      (*known)->symbol.address == start && (*known)->symbol.name == routine.symbol.name) {
    return;
  }
  routine.seen_at = announcement.monotonic_ns;
  announced_.replace(start, end, std::make_shared<Routine>(std::move(routine)));
}

Place AddressSpace::running_at(uint64_t pc) {
  // Its record was lost, or it came by mremap.
  if (!has_code_at(pc) && surroundings_->now_ns >= next_look_at_proc_ns_) {
    next_look_at_proc_ns_ = surroundings_->now_ns + kNsBetweenLooksAtProc;
    for (const Mapping& mapping : mappings_of(pid_)) {
      if (!has_code_at(mapping.start) || (mapping.start <= pc && pc < mapping.end)) map(mapping);
    }
  }
  if (std::optional<Place> place = find(pc, pc)) return std::move(*place);
  if (std::shared_ptr<Routine> routine = announced_at(pc, true)) return place_in(routine, pc);
  if (!unreadable_) unreadable_ = std::make_shared<Routine>(Routine{{.name = "(unknown)"}});
  return {unreadable_};
}

std::optional<Place> AddressSpace::calling_before(uint64_t return_address) {
  return find(return_address - 1, return_address);
}

std::optional<Place> AddressSpace::find(uint64_t address, uint64_t instruction) {
  const auto* region = regions_.find(address);
  if (region == nullptr) return std::nullopt;
  std::optional<Place> native = in_file(**region, address);
  if (std::shared_ptr<Routine> routine = announced_at(address, !native)) {
    Place place = place_in(std::move(routine), address);
    place.elf = native ? native->elf : nullptr;
    place.address_in_elf = native ? native->address_in_elf : 0;
    return place;
  }
  if (!native) {
    const Mapping& mapping = (*region)->mapping;
    return place_in(unnamed_at(mapping, std::min(instruction, mapping.end - 1)), address);
  }
  Routine& routine = native->elf->routine_at(native->address_in_elf);
  native->routine = {*(*region)->elf, &routine};
  native->offset = static_cast<uint32_t>(native->address_in_elf - routine.symbol.address);
  return native;
}

std::shared_ptr<ElfFile> AddressSpace::file_at(uint64_t address) {
  const auto* region = regions_.find(address);
  if (region == nullptr) return nullptr;
  in_file(**region, address);
  return (*region)->elf.value_or(nullptr);
}

/// Without its routine.
std::optional<Place> AddressSpace::in_file(Region& region, uint64_t address) {
  if (!region.elf) region.elf = surroundings_->modules.open(pid_, region.mapping);
  ElfFile* const elf = region.elf->get();
  if (elf == nullptr) return std::nullopt;
  const auto own = elf->address_of(address - region.mapping.start + region.mapping.offset);
  return own ? std::optional(Place{.elf = elf, .address_in_elf = *own}) : std::nullopt;
}

std::shared_ptr<Routine> AddressSpace::announced_at(uint64_t address, bool may_be_late) {
  if (may_be_late && announced_.find(address) == nullptr) {
    if (const Announcement* late = surroundings_->next_announcement(pid_, address)) apply(*late);
  }
  const auto* routine = announced_.find(address);
  return routine != nullptr ? *routine : nullptr;
}

// An engine patches a few bytes of code that lives on.
bool AddressSpace::is_still_there(Routine& unnamed) const {
  if (std::exchange(unnamed.seen_at, surroundings_->now_ns) == surroundings_->now_ns) return true;
  const std::string now = read_memory(unnamed.symbol.address, unnamed.seen.size());
  const size_t changed = std::inner_product(now.begin(), now.end(), unnamed.seen.begin(), size_t{0},
                                            std::plus(), std::not_equal_to());
  return changed <= unnamed.seen.size() / 8;
}

std::shared_ptr<Routine> AddressSpace::unnamed_at(const Mapping& mapping, uint64_t instruction) {
  if (const auto* known = unnamed_.find(instruction)) {
    if (is_still_there(**known)) return *known;
    unnamed_.erase(instruction, instruction + 1);
  }
  uint64_t start = std::max(mapping.start, instruction - std::min(instruction, kReach));
  uint64_t end = std::min(mapping.end, instruction + kReach);
  for (const auto& [from, to] : {unnamed_.gap_at(instruction), announced_.gap_at(instruction)}) {
    start = std::max(start, std::min(from, instruction));
    end = std::min(end, to);
  }
  const std::string window = read_memory(start, end - start);
  const bool is_read = window.size() > instruction - start;
  const auto routine = std::make_shared<Routine>();
  if (is_read) {
    const Extent extent = extent_around(surroundings_->disassembler, window, start,
                                        static_cast<uint32_t>(instruction - start));
    routine->seen = window.substr(extent.start, extent.end - extent.start);
    routine->seen_at = surroundings_->now_ns;
    end = start + extent.end;
    start += extent.start;
  }
  const bool is_of_file = mapping.is_of_file();
  routine->size = static_cast<uint32_t>(end - start);
  routine->is_unnamed = true;
  routine->symbol = {.kind = is_of_file ? CodeKind::engine : CodeKind::generated,
                     .address = start,
                     .name = is_of_file ? fmt::format("{}+{:#x}", mapping.file_name(),
                                                      start - mapping.start + mapping.offset)
                                        : fmt::format("unnamed code at {:#x}", start),
                     .module = is_of_file ? mapping.path : ""};
  unnamed_.replace(start, end, routine);
  return routine;
}

std::string AddressSpace::read_memory(uint64_t address, size_t size) const {
  std::string bytes(size, '\0');
  const iovec ours = {bytes.data(), size};
  const iovec theirs = {reinterpret_cast<void*>(address), size};
  bytes.resize(std::max<ssize_t>(process_vm_readv(pid_, &ours, 1, &theirs, 1, 0), 0));
  return bytes;
}

std::string AddressSpace::bytes_at(uint64_t address, size_t size) {
  const auto* region = regions_.find(address);
  if (region == nullptr) return {};
  const std::optional<Place> native = in_file(**region, address);
  return native ? native->elf->bytes_at(native->address_in_elf, size) : read_memory(address, size);
}

std::string AddressSpace::bytes_of(const Routine& routine, size_t most) const {
  const size_t size = std::min<size_t>(routine.size, most);
  if (routine.elf != nullptr) return routine.elf->bytes_at(routine.symbol.address, size);
  if (routine.is_unnamed) return routine.seen.substr(0, size);
  // In memory it has its links, which a jitdump may lack. But other code may have its place by now.
  const Announcement* next = surroundings_->next_announcement(pid_, routine.symbol.address);
  const bool is_replaced = next != nullptr && next->monotonic_ns != routine.seen_at;
  std::string bytes = is_replaced ? "" : read_memory(routine.symbol.address, size);
  return bytes.empty() && routine.dump ? read_at(routine.dump->fd(), routine.bytes_at, size)
                                       : bytes;
}

}  // namespace jitprobe::symbols
