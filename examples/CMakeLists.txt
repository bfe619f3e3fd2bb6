find_package(asmjit REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

jitprobe_script(benchmark_example benchmark.ts ${CMAKE_CURRENT_BINARY_DIR}/benchmark.cjs)

add_executable(first_probe ${JITPROBE_ARCH}/first_probe.cpp)
target_link_libraries(first_probe PRIVATE jitprobe asmjit::asmjit)

add_library(regex_matcher STATIC
  regex/automaton.cpp regex/matcher.cpp regex/${JITPROBE_ARCH}/search.cpp)
target_link_libraries(regex_matcher PUBLIC jitprobe asmjit::asmjit)

add_executable(regex_jit regex/main.cpp)
target_link_libraries(regex_jit PRIVATE regex_matcher)

add_executable(recompiler
  recompiler/guest.cpp recompiler/main.cpp recompiler/${JITPROBE_ARCH}/translate.cpp)
target_link_libraries(recompiler PRIVATE jitprobe asmjit::asmjit)

if(JITPROBE_ARCH STREQUAL "x86_64")
  add_executable(miscompile miscompile.cpp recompiler/guest.cpp)
  target_link_libraries(miscompile PRIVATE jitprobe asmjit::asmjit)
endif()

find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h)
if(XBYAK_INCLUDE_DIR AND JITPROBE_ARCH STREQUAL "x86_64")
  add_executable(xbyak_sum xbyak_sum.cpp)
  target_include_directories(xbyak_sum SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
  target_link_libraries(xbyak_sum PRIVATE jitprobe)
endif()

if(TARGET jitprobe_orc)
  add_executable(orc_expression orc_expression.cpp)
  target_link_libraries(orc_expression PRIVATE jitprobe::orc jitprobe_llvm)
  target_compile_options(orc_expression PRIVATE -O0)  # LLVM's headers are slow to optimise.
endif()
