jitprobe_test(symbols SOURCES symbols_test.cpp USES jitprobe_symbols jitprobe_test_support)

# QEMU has no perf events, and the planted program is written for x86-64.
if(NOT JITPROBE_ARCH STREQUAL "x86_64" OR NOT TARGET regex_jit)
  return()
endif()

find_package(asmjit REQUIRED)
add_executable(planted planted.cpp)
target_compile_options(planted PRIVATE -O2 -g -fomit-frame-pointer)
target_link_libraries(planted PRIVATE jitprobe asmjit::asmjit)
set_target_properties(planted PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

jitprobe_test(samples SOURCES engines_test.cpp readers_test.cpp record_test.cpp USES jitprobe_test_support)
jitprobe_test_runs(samples_test JITPROBE_COMMAND jitprobe_cli)
jitprobe_test_runs(samples_test PLANTED planted)
jitprobe_test_runs(samples_test REGEX_JIT regex_jit)
target_compile_definitions(samples_test PRIVATE
  PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/programs/" BUILD_DIR="${PROJECT_BINARY_DIR}")
