// The names of functions as users see them, and which functions they choose.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace llvm {
class Function;
}

namespace jitprobe::orc {

std::string display_name(std::string_view symbol);

/// Whether one of the patterns matches, by the rules of Options.
bool is_chosen(std::string_view symbol, const std::vector<std::string>& patterns);

/// Whether a call is likely to take less time than the probes round it.
bool is_too_small_to_time(const llvm::Function& function);

}  // namespace jitprobe::orc
