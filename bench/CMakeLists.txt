if(NOT JITPROBE_ARCH STREQUAL "x86_64")
  message(FATAL_ERROR "The benchmarks are not ported to ${JITPROBE_ARCH}: set JITPROBE_BENCH=OFF")
endif()

find_package(asmjit REQUIRED)
find_package(benchmark REQUIRED)
find_package(PkgConfig REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

# The table lists rows in the order of these files.
add_executable(jitprobe_bench
  harness.cpp
  large_trace.cpp
  support.cpp
  rdtsc.cpp
  probes.cpp
  keeping.cpp
  events.cpp
  engine.cpp
  wasm_mark.cpp
  chromium_mark.cpp
  peers/javascriptcore.cpp
  peers/tracers.cpp
  wasm_instrument.cpp
  orc.cpp
  accuracy.cpp
  sampling.cpp
  places.cpp
  reading.cpp
  convert.cpp
  rawtrace.cpp
  query.cpp
  json.cpp
  viewer_frame.cpp)
target_compile_definitions(jitprobe_bench PRIVATE
  BENCH_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
  BENCH_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  REGEX_EXAMPLE="$<TARGET_FILE:regex_jit>"
  JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>")
target_link_libraries(jitprobe_bench PRIVATE
  jitprobe jitprobe_trace_io asmjit::asmjit benchmark::benchmark fmt::fmt ${CMAKE_DL_LIBS})

foreach(program calling_program engine_program keeping_program stepping_program)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE jitprobe asmjit::asmjit)
endforeach()
add_dependencies(jitprobe_bench jitprobe_cli calling_program engine_program keeping_program regex_jit
  stepping_program)

foreach(script calling_script.ts chromium_mark.ts compile_for.ts cpu_profile.ts viewer_frame.ts
               wasm_mark.ts wasm_query.ts ../tests/support/open_page.ts)
  cmake_path(GET script STEM name)
  jitprobe_script(bench_${name} ${script} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cjs)
  add_dependencies(jitprobe_bench bench_${name})
endforeach()

# A peer that is not built shows as skipped.
pkg_check_modules(LTTNG IMPORTED_TARGET lttng-ust>=2.13)
if(LTTNG_FOUND)
  add_executable(lttng_loop peers/lttng_loop.cpp)
  target_link_libraries(lttng_loop PRIVATE PkgConfig::LTTNG ${CMAKE_DL_LIBS})
  add_dependencies(jitprobe_bench lttng_loop)
endif()

find_program(XRAY_COMPILER clang++-19)
find_file(XRAY_HEADER xray/xray_interface.h PATHS /usr/lib/llvm-19/lib/clang/19/include)
if(XRAY_COMPILER AND XRAY_HEADER)
  add_custom_command(OUTPUT xray_loop
    COMMAND ${XRAY_COMPILER} -std=c++20 -O2 -fxray-instrument -fxray-modes=xray-fdr
            -fxray-ignore-loops -I${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/peers/xray_loop.cpp -o xray_loop
    DEPENDS peers/xray_loop.cpp harness.h)
  add_custom_target(xray_peer DEPENDS xray_loop)
  add_dependencies(jitprobe_bench xray_peer)
endif()
