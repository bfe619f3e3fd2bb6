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
  support.cpp
  rdtsc.cpp
  peers/javascriptcore.cpp
  peers/tracers.cpp)
target_compile_definitions(jitprobe_bench PRIVATE
  BENCH_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
  BENCH_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(jitprobe_bench PRIVATE
  asmjit::asmjit benchmark::benchmark fmt::fmt ${CMAKE_DL_LIBS})
target_sources(jitprobe_bench PRIVATE probes.cpp wasm_mark.cpp wasm_instrument.cpp)
target_compile_definitions(jitprobe_bench PRIVATE JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>")
jitprobe_script(wasm_mark_script wasm_mark.ts ${CMAKE_CURRENT_BINARY_DIR}/wasm_mark.cjs)
add_dependencies(jitprobe_bench jitprobe_cli wasm_mark_script)
target_link_libraries(jitprobe_bench PRIVATE jitprobe)

target_sources(jitprobe_bench PRIVATE large_trace.cpp reading.cpp convert.cpp query.cpp json.cpp)
jitprobe_script(wasm_query_script wasm_query.ts ${CMAKE_CURRENT_BINARY_DIR}/wasm_query.cjs)
add_dependencies(jitprobe_bench wasm_query_script)
target_sources(jitprobe_bench PRIVATE rawtrace.cpp)
target_sources(jitprobe_bench PRIVATE orc.cpp)

target_sources(jitprobe_bench PRIVATE chromium_mark.cpp)
jitprobe_script(chromium_mark_script chromium_mark.ts ${CMAKE_CURRENT_BINARY_DIR}/chromium_mark.js)
jitprobe_script(open_page_for_bench ../tests/support/open_page.ts ${CMAKE_CURRENT_BINARY_DIR}/open_page.cjs)
add_dependencies(jitprobe_bench chromium_mark_script open_page_for_bench)

target_sources(jitprobe_bench PRIVATE viewer_frame.cpp)
jitprobe_script(viewer_frame_script viewer_frame.ts ${CMAKE_CURRENT_BINARY_DIR}/viewer_frame.cjs)
add_dependencies(jitprobe_bench viewer_frame_script)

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
