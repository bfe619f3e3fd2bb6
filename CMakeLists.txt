cmake_minimum_required(VERSION 3.25)
project(jitprobe VERSION 0.1.0 LANGUAGES C CXX ASM)

option(JITPROBE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(JITPROBE_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(JITPROBE_ORC "Build jitprobe::orc, if LLVM 19 is found" ON)
option(JITPROBE_BENCH "Build the benchmarks" OFF)

if(EMSCRIPTEN)
  include(cmake/webassembly.cmake)
  return()
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)

add_subdirectory(runtime)
add_subdirectory(probes)
add_subdirectory(printer)
add_subdirectory(jit)
if(JITPROBE_ORC)
  add_subdirectory(jit/orc)
endif()
add_subdirectory(trace)
add_subdirectory(cli)
add_subdirectory(wasm_markers)

if(JITPROBE_EXAMPLES)
  add_subdirectory(examples)
endif()

if(JITPROBE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(JITPROBE_BENCH)
  add_subdirectory(bench)
endif()

include(cmake/install.cmake)
