// Where `record --at` wants a probe. The recorder and the program's agents read the same list.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "probes/code_names.h"

namespace jitprobe {

struct Place {
  std::string text;     ///< as the user wrote it
  std::string pattern;  ///< a function's name or a glob
  std::string tier;     ///< empty for all
  uint64_t offset = 0;
  std::optional<uint64_t> address;  ///< given in place of a name
  std::string captures;             ///< as the user wrote them; empty for the general registers
  bool counts_only = false;

  bool matches(const CodeName& name) const;
  /// For the trace. An offset means something else in each tier, and so has that beside it.
  std::string site_name(const std::string& function, std::string_view its_tier) const;
};

/// Reads "NAME [TIER]+OFFSET". Throws if it is none.
Place parse_place(std::string_view text);

/// As the report shows it.
std::string short_name(const CodeName& name);

/// For the programs that this one starts. None also forgets those of an outer `record`.
void pass_on_places(std::span<const Place> places);
const std::vector<Place>& inherited_places();

}  // namespace jitprobe
