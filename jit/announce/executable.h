#pragma once

#include <string_view>

namespace jitprobe::announce {

/// The global variable of this name that the program's own file defines, exported or not, or null.
void* find_variable_of_executable(std::string_view name);

}  // namespace jitprobe::announce
