// The names of functions, as users see them and choose them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jitprobe::orc {

std::string display_name(std::string_view symbol);

/// Whether one of the patterns matches, by the rules of Options.
bool is_chosen(std::string_view symbol, const std::vector<std::string>& patterns);

}  // namespace jitprobe::orc
