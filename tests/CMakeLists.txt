find_package(GTest REQUIRED)
include(GoogleTest)

set(test_timeout 600)
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  set(test_timeout 150)  # ./dev tries one that hangs again.
endif()

# jitprobe_test(NAME SOURCES file... [USES target...]) makes the GoogleTest program NAME_test.
function(jitprobe_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  # Tests are many and short: building them takes longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${test_timeout} LABELS ${name})
endfunction()

# jitprobe_test_unforced(NAME) runs those tests again, as on a kernel that won't force a write to code.
function(jitprobe_test_unforced name)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    return()
  endif()
  add_dependencies(${name}_test unforced_writes)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST TEST_SUFFIX .unforced
    PROPERTIES TIMEOUT ${test_timeout} LABELS ${name}
    ENVIRONMENT LD_PRELOAD=${PROJECT_BINARY_DIR}/tests/libunforced_writes.so)
endfunction()
add_library(unforced_writes MODULE EXCLUDE_FROM_ALL support/unforced_writes.cpp)
set_target_properties(unforced_writes PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# jitprobe_test_runs(TEST MACRO PROGRAM) defines MACRO in TEST as a path that runs the target PROGRAM.
# In a cross-build that is a script, since the kernel may not know to start the emulator.
function(jitprobe_test_runs test macro program)
  set(path $<TARGET_FILE:${program}>)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
    set(script ${PROJECT_BINARY_DIR}/emulated/${test}/${program})
    file(GENERATE OUTPUT ${script} CONTENT "#!/bin/sh\nexec ${emulator} '${path}' \"$@\"\n"
      FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    set(path ${script})
  endif()
  target_compile_definitions(${test} PRIVATE ${macro}="${path}")
  add_dependencies(${test} ${program})
endfunction()

if(CMAKE_BUILD_TYPE STREQUAL "Emulated")
  # The rest only serves the tests, and optimising it would be most of the build's time.
  target_compile_options(jitprobe PRIVATE -O2 -g1)
  target_sources(jitprobe PRIVATE support/emulated_cache.cpp)
  set_property(SOURCE ../jit/guard/fault_guard.cpp TARGET_DIRECTORY jitprobe
    PROPERTY COMPILE_DEFINITIONS JITPROBE_FOR_QEMU)
  target_sources(jitprobe_recorder PRIVATE support/emulated_file.cpp)
  set_property(SOURCE ../recorder/trace_file.cpp TARGET_DIRECTORY jitprobe_recorder
    PROPERTY COMPILE_DEFINITIONS mkostemp=make_emulated_file)
endif()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
if(NOT JITPROBE_ARCH STREQUAL "x86_64")
  # These generate x86-64 code, or capture V8's marks.
  list(FILTER folders EXCLUDE REGEX "/(events|install|js|wasm_markers)/CMakeLists.txt$")
endif()
foreach(list_file IN LISTS folders)
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
