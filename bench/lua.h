// Lua's interpreter, as a module for `jitprobe orc`.
#pragma once

#include <filesystem>
#include <string>

#include "bench/harness.h"
#include "bench/support.h"

namespace jitprobe::bench {

inline constexpr const char* kOrcRunner = BENCH_BUILD_DIR "/../lib/jitprobe/orc_runner";
inline constexpr const char* kLuaWorkload = BENCH_SOURCE_DIR "/../tests/orc_command/workload.lua";

inline void need_runner() {
  if (!std::filesystem::exists(kOrcRunner)) throw Skip("jitprobe was built without LLVM 19");
}

inline const std::string& lua_module() {
  constexpr const char* kSource = BENCH_BUILD_DIR "/../lua";
  constexpr const char* kCompile = BENCH_SOURCE_DIR "/../tests/orc_command/compile_lua.sh";
  need_runner();
  static const ScratchFolder scratch;
  static const std::string module = [] {
    std::string path = scratch.path() / "lua.bc";
    output_of({kCompile, kSource, "-O2", "-c", "-emit-llvm", "-o", path});
    return path;
  }();
  return module;
}

}  // namespace jitprobe::bench
