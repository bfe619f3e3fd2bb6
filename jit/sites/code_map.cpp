#include "jit/sites/code_map.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "jit/backend/backend.h"
#include "jit/memory/mappings.h"
#include "runtime/known_pages.h"
#include "runtime/tracing.h"

namespace jitprobe {
namespace {

constexpr size_t kLargestCode = size_t{1} << 30;
constexpr size_t kLargestKeptRoom = 64 << 10;

void for_each_site(uintptr_t start, size_t size, const auto& visit) {
  const std::span bytes(reinterpret_cast<const uint8_t*>(start), size);
  for (size_t done = 0; auto found = backend::find_site(bytes.subspan(done));) {
    found->offset += done;
    done = found->offset + found->size;
    visit(*found);
  }
}

/// Visits the start and size of each run of pages that has been used.
void for_each_resident_run(const Mapping& mapping, const auto& visit) {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  const uintptr_t first = mapping.start & -page_size;
  std::vector<uint8_t> resident((mapping.end - first + page_size - 1) / page_size);
  if (mincore(reinterpret_cast<void*>(first), mapping.end - first, resident.data()) != 0) return;
  const auto address_of = [&](auto page) {
    return std::clamp(first + ((page - resident.begin()) * page_size), mapping.start, mapping.end);
  };
  const auto is_resident = [](uint8_t page) { return (page & 1) != 0; };
  for (auto end = resident.begin(); end != resident.end();) {
    const auto run = std::find_if(end, resident.end(), is_resident);
    end = std::find_if_not(run, resident.end(), is_resident);
    visit(address_of(run), address_of(end) - address_of(run));
  }
}

}  // namespace

CodeMap::Code::More& CodeMap::Code::extend() {
  if (!more) more = std::make_unique<More>();
  return *more;
}

std::span<const CodeMap::Placement> CodeMap::Code::placements() const {
  if (only.site != 0) return {&only, 1};
  return more ? more->placements : std::span<const Placement>();
}

void CodeMap::Code::set_placements(std::span<const Placement> all) {
  only = all.size() == 1 ? all[0] : Placement{};
  if (all.size() > 1 || more) extend().placements.assign(all.begin(), all.end());
}

void CodeMap::add(const jitprobe_code& given) {
  const std::string_view name(given.name.data, given.name.size);
  if (given.address == nullptr || given.size == 0 || given.size > kLargestCode) {
    throw Exception(
        fmt::format("can't register '{}': code has an address and 1 to {} bytes, not {}", name,
                    kLargestCode, given.size));
  }
  const auto start = reinterpret_cast<uintptr_t>(given.address);
  Code code{.size = static_cast<uint32_t>(given.size), .name = Name(name)};
  for (const jitprobe_source_line& line : std::span(given.lines, given.line_count)) {
    code.extend().lines.push_back({line.offset, {line.file.data, line.file.size}, line.line});
  }
  CodeAccess access;
  find_sites(start, code.size, name, access);
  for (const jitprobe_counter_site& own : std::span(given.counters, given.counter_count)) {
    if (!sites_.is_alive(own.site) || site_of(own.site).form != SiteForm::own_count ||
        uint64_t{own.offset} + own.size > given.size) {
      throw Exception(fmt::format("can't register '{}': it has no count {} at offset {}", name,
                                  own.site, own.offset));
    }
    site_of(own.site).size = own.size;
    found_.push_back({own.site, own.offset});
  }
  for (const Placement& placement : found_) sites_.hold(placement.site);
  install(start, std::move(code), access);
}

void CodeMap::move(uintptr_t from, uintptr_t to) {
  const auto former = code_.find(from);
  if (former == code_.end() || to == 0) {
    throw Exception(fmt::format("can't move code from {:#x} to {:#x}: {}", from, to,
                                to == 0 ? "that is no address" : "none is registered there"));
  }
  // That code may have been copied away too, and must not lose its sites before it is moved.
  for (auto other = first_to_end_after(to);
       other != code_.end() && other->first < to + former->second.size; ++other) {
    if (other == former) continue;
    throw Exception(fmt::format("can't move '{}' onto '{}': move or release that first",
                                former->second.name.view(), other->second.name.view()));
  }
  CodeAccess access;
  find_sites(to, former->second.size, former->second.name.view(), access);
  for (const Placement& placement : found_) sites_.hold(placement.site);
  for (const Placement& placement : former->second.placements()) {
    // A patch that covers a site may be taken back, so the code goes on owning it.
    const LiveSite& site = site_of(placement.site);
    if (site.placements == 1 || site.form == SiteForm::own_count) {
      sites_.hold(placement.site);
      found_.push_back(placement);
    }
    sites_.let_go(placement.site, from + placement.offset);
  }
  tell_of_end(former);
  install(to, std::move(code_.extract(former).mapped()), access);
}

void CodeMap::update(uintptr_t address) {
  const auto code = first_to_end_after(address);
  if (code == code_.end() || code->first > address) {
    throw Exception(fmt::format("can't update code at {:#x}: none is registered there", address));
  }
  move(code->first, code->first);
}

void CodeMap::release(uintptr_t start) {
  if (const auto code = code_.find(start); code != code_.end()) end_code(code, 0, UINTPTR_MAX);
  for (auto it = remnants_.lower_bound(start);
       it != remnants_.end() && it->first - start <= farthest_remnant_;) {
    if (it->second.code != start) {
      ++it;
      continue;
    }
    sites_.let_go(it->second.site, it->first);
    it = remnants_.erase(it);
  }
}

void CodeMap::release_range(uintptr_t start, uintptr_t end) {
  if (start == end) return;
  overwrite(start, end);
  if (sites_.has_loose_sites()) free_loose_sites(start, end);
}

void CodeMap::visit_all(const announce::Announcer::Visit& visit) const {
  for (const auto& [start, code] : code_) {
    CodeDefinition definition;
    // The program may have freed it without a release.
    definition.bytes.resize(code.size);
    definition.bytes.resize(
        copy_readable(start, reinterpret_cast<std::byte*>(definition.bytes.data()), code.size));
    describe(start, code, definition);
    visit(std::move(definition));
  }
}

/// Into found_. A copy of a site that is off is made to ask its dispatch entry again, since only
/// the site's own place is rewritten when it is switched.
void CodeMap::find_sites(uintptr_t start, uint32_t size, std::string_view name,
                         CodeAccess& access) {
  found_.clear();
  for_each_site(start, size, [&](const backend::FoundSite& found) {
    if (!sites_.is_alive(found.number)) {
      throw Exception(
          fmt::format("can't register '{}': the probe at offset {} has been released with the code "
                      "that owned it. Emit the probe again, or clear the bytes that are left of it",
                      name, found.offset));
    }
    const LiveSite& site = site_of(found.number);
    if (found.is_bypassed && (site.is_on || site.address != start + found.offset)) {
      Sites::stop_bypassing(found.number, start + found.offset, access);
    }
    found_.push_back({found.number, static_cast<uint32_t>(found.offset)});
  });
}

/// The sites are in found_, and are held already: so they outlive the code that this replaces.
void CodeMap::install(uintptr_t start, Code code, CodeAccess& access) {
  const auto next = overwrite(start, start + code.size);
  std::ranges::sort(found_, {}, &Placement::offset);
  code.set_placements(found_);
  for (const Placement& each : found_) sites_.place(each.site, start + each.offset, access);
  code.id = tracing::reserve_id();
  const Code& installed = code_.emplace_hint(next, start, std::move(code))->second;
  if (tracing::recordings().empty() && !announcer_.is_on()) return;

  definition_.bytes.assign(reinterpret_cast<const char*>(start), installed.size);
  describe(start, installed, definition_);
  encode(definition_, encoded_);
  tracing::write(encoded_);
  if (announcer_.is_on()) announcer_.add(definition_);
  if (encoded_.size() > kLargestKeptRoom) {
    std::exchange(definition_, {});
    std::exchange(encoded_, {});
  }
}

CodeMap::Map::iterator CodeMap::first_to_end_after(uintptr_t address) {
  const auto ends_after = [&](const auto& code) { return code.first + code.second.size > address; };
  // Most engines fill their cache from the bottom up.
  if (code_.empty() || !ends_after(*code_.rbegin())) return code_.end();
  const auto next = code_.upper_bound(address);
  return next != code_.begin() && ends_after(*std::prev(next)) ? std::prev(next) : next;
}

CodeMap::Map::iterator CodeMap::overwrite(uintptr_t start, uintptr_t end) {
  auto code = first_to_end_after(start);
  while (code != code_.end() && code->first < end) code = end_code(code, start, end);
  auto it = remnants_.lower_bound(start - std::min<uintptr_t>(start, JITPROBE_SITE_CAPACITY));
  while (it != remnants_.end() && it->first < end) {
    if (it->first + site_of(it->second.site).size <= start) {
      ++it;
      continue;
    }
    sites_.let_go(it->second.site, it->first);
    it = remnants_.erase(it);
  }
  return code;
}

/// Its sites outside the range stay.
CodeMap::Map::iterator CodeMap::end_code(Map::iterator code, uintptr_t start, uintptr_t end) {
  for (const Placement& placement : code->second.placements()) {
    const uintptr_t address = code->first + placement.offset;
    if (address < end && address + site_of(placement.site).size > start) {
      sites_.let_go(placement.site, address);
    } else {
      remnants_.emplace(address, Remnant{placement.site, code->first});
      farthest_remnant_ = std::max(farthest_remnant_, placement.offset);
    }
  }
  tell_of_end(code);
  return code_.erase(code);
}

void CodeMap::tell_of_end(Map::const_iterator code) {
  announcer_.remove(code->first);
  if (tracing::recordings().empty()) return;
  encode(CodeRelease{.code = code->second.id, .ticks = tracing::now()}, encoded_);
  tracing::write(encoded_);
  retire(code->second.id);
}

void CodeMap::free_loose_sites(uintptr_t start, uintptr_t end) {
  const auto free_in = [&](uintptr_t first, size_t size) {
    for_each_site(first, size, [&](const backend::FoundSite& found) {
      if (sites_.is_alive(found.number)) sites_.free_if_loose(found.number);
    });
  };
  // For one block, asking the kernel for its mappings would take far longer.
  std::vector<std::byte> copy(std::min(end - start, kLargestKeptRoom));
  if (copy_readable(start, copy.data(), copy.size()) == end - start)
    return free_in(start, end - start);
  for (const Mapping& mapping : mappings_in(start, end)) {
    if ((mapping.protection & PROT_READ) != 0) for_each_resident_run(mapping, free_in);
  }
}

/// `definition` comes with its bytes. It gets the sites that stand in them.
void CodeMap::describe(uintptr_t start, const Code& code, CodeDefinition& definition) {
  definition.id = code.id;
  definition.name = code.name.view();
  definition.address = start;
  definition.load_ticks = tracing::now();
  definition.lines = code.more ? code.more->lines : std::vector<SourceLine>();
  definition.sites.clear();
  const std::span bytes(reinterpret_cast<const uint8_t*>(definition.bytes.data()),
                        definition.bytes.size());
  for (const auto [number, offset] : code.placements()) {
    const LiveSite& site = site_of(number);
    if (offset + site.size > bytes.size()) continue;
    const auto found = backend::find_site(bytes.subspan(offset, site.size));
    if (site.form == SiteForm::own_count || (found && found->number == number)) {
      definition.sites.push_back({dispatch_entry_of(number).id, offset, site.size});
    }
  }
}

}  // namespace jitprobe
