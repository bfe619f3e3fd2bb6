add_executable(c_api_test c_api_test.c)
set_target_properties(c_api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_include_directories(c_api_test PRIVATE ${JITPROBE_ARCH})
target_compile_options(c_api_test PRIVATE -pedantic)
target_compile_definitions(c_api_test PRIVATE _DEFAULT_SOURCE)
target_link_libraries(c_api_test PRIVATE jitprobe)
add_test(NAME CApi.FromPlainC COMMAND c_api_test)
set_tests_properties(CApi.FromPlainC PROPERTIES LABELS c_api)

set(compiler_sources compiler_test.cpp ${JITPROBE_ARCH}/registers_test.cpp)
jitprobe_test(emitters SOURCES ${compiler_sources}
  USES jitprobe jitprobe_asmjit jitprobe_test_support fmt::fmt)
target_include_directories(emitters_test PRIVATE ../jit/${JITPROBE_ARCH})

# The others generate x86-64 code.
if(NOT JITPROBE_ARCH STREQUAL "x86_64")
  return()
endif()

find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
target_sources(emitters_test PRIVATE code_lifetime_test.cpp xbyak_test.cpp)

# The adapter again, with an AsmJit that the library was not built with.
set(JITPROBE_OTHER_ASMJIT "" CACHE PATH "The prefix of a second, static AsmJit to test with")
if(JITPROBE_OTHER_ASMJIT)
  file(GLOB_RECURSE other_library ${JITPROBE_OTHER_ASMJIT}/libasmjit.a)
  add_executable(other_asmjit_test ${compiler_sources})
  target_include_directories(other_asmjit_test PRIVATE ../jit/${JITPROBE_ARCH})
  target_include_directories(other_asmjit_test SYSTEM PRIVATE ${JITPROBE_OTHER_ASMJIT}/include)
  target_compile_definitions(other_asmjit_test PRIVATE ASMJIT_STATIC)
  target_compile_options(other_asmjit_test PRIVATE -O0)
  target_link_libraries(other_asmjit_test PRIVATE
    jitprobe ${other_library} jitprobe_test_support fmt::fmt GTest::gmock GTest::gtest_main)
  set_target_properties(other_asmjit_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME Compiler.WithAnotherAsmJit COMMAND other_asmjit_test)
else()
  add_test(NAME Compiler.WithAnotherAsmJit COMMAND sh -c "exit 77")
  set_tests_properties(Compiler.WithAnotherAsmJit PROPERTIES SKIP_RETURN_CODE 77)
endif()

if(TARGET xbyak_sum)
  add_test(NAME Examples.XbyakSum COMMAND xbyak_sum)
  set_tests_properties(Examples.XbyakSum PROPERTIES
    PASS_REGULAR_EXPRESSION "^sum so far: eax:<0x2 2>\n.*12>\n.*42>\n42\n$")
endif()
