#include "probes/place.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "probes/capture_list.h"

namespace jitprobe {
namespace {

/// A line for each place: its text, its captures, and whether it only counts, with tabs between.
constexpr const char* kPlacesVariable = "JITPROBE_AT";

/// Without where it stands in its file.
std::string bare_name(const CodeName& name) {
  std::string text = short_name(name);
  if (name.is_of_v8 && text.find(':') != text.npos) text = text.substr(0, text.rfind(' '));
  return name.is_of_v8 ? text : without_types(text);
}

std::vector<Place> read_places() try {
  const char* list = secure_getenv(kPlacesVariable);
  std::istringstream lines(list != nullptr ? list : "");
  std::vector<Place> places;
  for (std::string text; std::getline(lines, text, '\t');) {
    Place& place = places.emplace_back(parse_place(text));
    std::getline(std::getline(lines, place.captures, '\t'), text);
    place.counts_only = text == "true";
  }
  return places;
} catch (const Exception&) {
  return {};  // `record` has not written that.
}

}  // namespace

std::string short_name(const CodeName& name) {
  return name.kind == format::CodeKind::generated ? without_folders(name.function)
                                                  : without_types(name.function);
}

bool Place::matches(const CodeName& name) const {
  if (address || (!tier.empty() && tier != name.tier)) return false;
  const auto fits = [&](const std::string& text) {
    return text == pattern || fnmatch(pattern.c_str(), text.c_str(), FNM_NOESCAPE) == 0;
  };
  // Or else "*sort*" would find all that lies in a folder of that name.
  const bool has_details = pattern.find_first_of(" (<") != pattern.npos;
  return fits(bare_name(name)) || (has_details && (fits(short_name(name)) || fits(name.function)));
}

std::string Place::site_name(const std::string& function, std::string_view its_tier) const {
  const bool shows_tier = !its_tier.empty() && (offset != 0 || !tier.empty());
  return function + (shows_tier ? fmt::format(" [{}]", its_tier) : "") +
         (offset != 0 ? fmt::format("+{:#x}", offset) : "");
}

Place parse_place(std::string_view text) {
  Place place = {.text = std::string(text)};
  // A name may have a plus of its own, as in `operator+`.
  if (const size_t plus = text.rfind('+'); plus != text.npos && plus + 1 < text.size()) {
    const std::optional<uint64_t> offset = parse_unsigned(text.substr(plus + 1));
    if (!offset && text[plus + 1] >= '0' && text[plus + 1] <= '9') {
      throw Exception("its offset is no number like 76 or 0x4c");
    }
    place.offset = offset.value_or(0);
    if (offset) text = text.substr(0, plus);
  }
  if (const size_t bracket = text.rfind(" [");
      bracket != text.npos &&
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", bracket + 2) == text.size() - 1 &&
      text.ends_with(']')) {
    place.tier = text.substr(bracket + 2, text.size() - bracket - 3);
    text = text.substr(0, bracket);
  }
  if (text.empty() || text.find_first_of("\t\n") != text.npos) {
    throw Exception("a place is FUNCTION, FUNCTION+OFFSET or an address, on one line");
  }
  place.pattern = text;
  constexpr std::string_view kUnnamed = "unnamed code at ";
  if (text.starts_with(kUnnamed)) text.remove_prefix(kUnnamed.size());
  if (text.starts_with("0x")) place.address = parse_unsigned(text);
  return place;
}

void pass_on_places(std::span<const Place> places) {
  std::string lines;
  for (const Place& place : places) {
    std::string captures = place.captures;
    std::ranges::replace_if(captures, [](char each) { return each == '\t' || each == '\n'; }, ' ');
    lines += fmt::format("{}\t{}\t{}\n", place.text, captures, place.counts_only);
  }
  lines.empty() ? unsetenv(kPlacesVariable) : setenv(kPlacesVariable, lines.c_str(), 1);
}

// Never freed: threads may compile while the process exits.
const std::vector<Place>& inherited_places() {
  static const auto* const places = new std::vector<Place>(read_places());
  return *places;
}

}  // namespace jitprobe
