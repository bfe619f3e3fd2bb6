set(samples ${PROJECT_BINARY_DIR}/tests/manual/samples)

add_library(announced_steps OBJECT announced_program.cpp)
target_include_directories(announced_steps PRIVATE ../jit/${JITPROBE_ARCH} ${samples})
target_compile_options(announced_steps PRIVATE -O0)
target_link_libraries(announced_steps PUBLIC jitprobe jitprobe_asmjit)
add_executable(announced_program)
target_link_libraries(announced_program PRIVATE announced_steps)
set_target_properties(announced_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

jitprobe_test(announce SOURCES announced.cpp files_test.cpp USES jitprobe_test_support fmt::fmt)
jitprobe_test_runs(announce_test ANNOUNCED_PROGRAM announced_program)
target_compile_definitions(announce_test PRIVATE SAMPLES="${samples}")

# perf and gdb can't see into the emulator.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

target_sources(announce_test PRIVATE gdb_test.cpp perf_test.cpp)
target_compile_definitions(announce_test PRIVATE LIBRARY="$<TARGET_FILE:jitprobe>")
jitprobe_test_runs(announce_test JITPROBE_COMMAND jitprobe_cli)

if(TARGET jitprobe_orc)
  add_library(llvm_jit MODULE llvm_jit.cpp)
  target_link_libraries(llvm_jit PRIVATE jitprobe_llvm)
  add_executable(program_with_descriptor descriptor.c)
  target_link_libraries(program_with_descriptor PRIVATE announced_steps)
  set_target_properties(llvm_jit program_with_descriptor PROPERTIES ENABLE_EXPORTS ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  jitprobe_test_runs(announce_test LLVM_JIT llvm_jit)
  jitprobe_test_runs(announce_test PROGRAM_WITH_DESCRIPTOR program_with_descriptor)
endif()
