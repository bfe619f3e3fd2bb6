#include "recorder/places/finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "machine.h"
#include "probes/capture_list.h"

namespace jitprobe::places {
namespace {

/// A jump from behind a place can tell where an instruction starts.
constexpr size_t kLookahead = 4096;

/// Code without a symbol is named by its file: "luajit+0x1f40".
std::optional<uint64_t> address_in_file(const Place& place, std::string_view file_name) {
  if (!place.pattern.starts_with(file_name)) return std::nullopt;
  const std::string rest = place.pattern.substr(file_name.size());
  if (rest.empty()) return place.offset != 0 ? std::optional(place.offset) : std::nullopt;
  const auto start = rest.starts_with('+') ? parse_unsigned(rest.substr(1)) : std::nullopt;
  return start ? std::optional(*start + place.offset) : std::nullopt;
}

/// The longest word that every mangled name has which can match. Demangling all of a large program
/// would hold it up for half a second.
std::string sure_piece_of(std::string_view pattern) {
  constexpr std::string_view kMadeByDemangling =
      "abi allocator anonymous auto basic_iostream basic_istream basic_ostream basic_string bool "
      "char16_t char32_t char8_t char_traits clone complex const covariant decltype default delete "
      "double false float __float128 for function init __int128 lambda long namespace new noexcept "
      "non nullptr operator parm restrict return short sizeof std thunk TLS to transaction true "
      "type "
      "unnamed unsigned vector virtual void volatile wchar_t wrapper";
  pattern = pattern.substr(0, pattern.find('['));
  std::string longest;
  std::string word;
  for (const unsigned char each : std::string(pattern) + " ") {
    if (std::isalnum(each) != 0 || each == '_') {
      word += static_cast<char>(each);
      continue;
    }
    if (word.size() > longest.size() && std::isdigit(word[0]) == 0 &&
        kMadeByDemangling.find(word) == std::string_view::npos) {
      longest = word;
    }
    word.clear();
  }
  return longest;
}

}  // namespace

Finder::Finder(const std::vector<Place>& places, Breakpoints& breakpoints, HitLog& log)
    : wanted_(places.begin(), places.end()), breakpoints_(breakpoints), log_(log) {}

bool Finder::starts_instruction(const std::string& name, uint64_t offset, uint32_t size,
                                const std::function<std::string(size_t)>& read_code) {
  if (offset == 0) return true;
  if (offset >= size) {
    log_.report(fmt::format("{} has no probe: that code has only {:#x} bytes", name, size));
    return false;
  }
  const std::string code = read_code(std::min<size_t>(size, offset + kLookahead));
  for (const ListingLine& line : list_code(machine::kArchitecture, code, 0, {})) {
    if (line.kind != LineKind::instruction || offset <= line.offset ||
        offset >= line.offset + line.size) {
      continue;
    }
    log_.report(fmt::format("{} has no probe: it lies inside `{}` at +{:#x}; the next is at +{:#x}",
                            name, line.text, line.offset, line.offset + line.size));
    return false;
  }
  return true;
}

const std::vector<Finder::InFile>& Finder::search(const std::shared_ptr<symbols::ElfFile>& file,
                                                  std::string_view file_name) {
  const auto [entry, is_new] = searched_.try_emplace(file);
  if (!is_new) return entry->second;
  std::map<Wanted*, std::map<uint64_t, std::string>> functions;
  std::vector<std::string> pieces(wanted_.size());
  std::ranges::transform(wanted_, pieces.begin(),
                         [](const Wanted& each) { return sure_piece_of(each.place.pattern); });
  file->for_each_function(
      pieces, [&](uint64_t address, const std::string& symbol, bool is_resolver) {
        const CodeName name = split_code_name(symbol, format::CodeKind::engine);
        for (Wanted& each : wanted_) {
          if (!each.place.matches(name)) continue;
          each.was_found = true;
          if (!is_resolver) {
            functions[&each].try_emplace(address, short_name(name));
            continue;
          }
          each.native_misses.insert(fmt::format(
              "{} has no probe: {} picks one of several functions for it; `record --sample` and "
              "`report` show which",
              short_name(name), file_name));
        }
      });
  for (Wanted& each : wanted_) {
    const Place& place = each.place;
    const auto add = [&](const std::string& name, uint64_t start, uint64_t offset) {
      each.was_found = true;
      const auto read_code = [&](size_t size) { return file->bytes_at(start, size); };
      if (!starts_instruction(name, offset, file->routine_at(start).size, read_code)) return;
      if (const auto in_file = file->offset_of(start + offset)) {
        entry->second.push_back({&each, name, *in_file});
      }
    };
    const std::map<uint64_t, std::string>& found = functions[&each];
    if (found.size() > kMostBreakpoints) {
      each.native_misses.insert(fmt::format(
          "too many places: '{}' matches {} native functions in {}, such as {}, and a process has "
          "{} breakpoints; they have no probes",
          place.text, found.size(), file_name, found.begin()->second, kMostBreakpoints));
      continue;
    }
    for (const auto& [start, name] : found) add(place.site_name(name, ""), start, place.offset);
    if (const auto address = address_in_file(place, file_name);
        found.empty() && address && file->offset_of(*address)) {
      const uint64_t start = file->routine_at(*address).symbol.address;
      add(place.text, start, *address - start);
    }
  }
  return entry->second;
}

void Finder::on_mapping(pid_t pid, symbols::AddressSpace& space, const symbols::Mapping& mapping) {
  breakpoints_.note_mapping(pid, mapping);
  const uint64_t size = mapping.end - mapping.start;
  for (Wanted& each : wanted_) {
    const Place& place = each.place;
    if (!place.address || *place.address + place.offset - mapping.start >= size) continue;
    each.was_found = true;
    breakpoints_.set(pid, space,
                     {.values = &each.values,
                      .name = place.text,
                      .address = *place.address + place.offset,
                      .path = mapping.is_of_file() ? mapping.path : ""},
                     has_begun_);
  }
  const std::shared_ptr<symbols::ElfFile> file = space.file_at(mapping.start);
  if (!file || symbols::is_ours(mapping)) return;
  for (const auto& [wanted, name, file_offset] : search(file, mapping.file_name())) {
    const uint64_t within = file_offset - mapping.offset;
    if (within >= size) continue;
    breakpoints_.set(pid, space,
                     {.values = &wanted->values,
                      .name = name,
                      .address = mapping.start + within,
                      .path = mapping.path},
                     has_begun_);
  }
}

void Finder::on_code(pid_t pid, symbols::AddressSpace& space, uint64_t address, bool is_patched) {
  const std::shared_ptr<symbols::Routine> routine = space.announced_at(address);
  if (!routine) return;
  const CodeName name = split_code_name(routine->symbol.name, routine->symbol.kind);
  for (Wanted& each : wanted_) {
    const Place& place = each.place;
    // A glob is not meant for the thousands of an engine's own routines.
    const bool is_meant =
        name.kind == format::CodeKind::generated || place.pattern == name.function;
    if (!is_meant || !place.matches(name)) continue;
    // The code of an interpreted function is only a copy of the interpreter's entry.
    each.was_interpreted |= name.tier == "interpreted";
    if (place.offset != 0 && name.tier == "interpreted") continue;
    each.was_found = each.was_generated = true;
    if (is_patched && place.offset == 0) continue;
    const std::string site = place.site_name(short_name(name), name.tier);
    const auto read_code = [&](size_t size) { return space.bytes_of(*routine, size); };
    if (!starts_instruction(site, place.offset, routine->size, read_code)) continue;
    breakpoints_.set(pid, space,
                     {.values = &each.values,
                      .name = site,
                      .address = address + place.offset,
                      .announced = routine,
                      .function = short_name(name)},
                     has_begun_);
  }
}

void Finder::finish() {
  for (const Wanted& each : wanted_) {
    if (!each.was_generated) {
      for (const std::string& miss : each.native_misses) log_.report(miss);
    }
    if (each.was_found) continue;
    if (each.was_interpreted) {
      log_.report(each.place.text +
                  " has no probe: its function was only interpreted, and so has no offsets");
      continue;
    }
    log_.report(fmt::format(
        "no code matched --at '{}'; `record --sample` and `report` show the names of what runs",
        each.place.text));
  }
}

}  // namespace jitprobe::places
