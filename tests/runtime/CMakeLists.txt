file(GLOB machine_sources CONFIGURE_DEPENDS ${JITPROBE_ARCH}/*.cpp)
jitprobe_part(test_loop SOURCES loop.cpp ${machine_sources} USES jitprobe)
target_compile_options(jitprobe_test_loop PRIVATE -O0)

add_executable(probed_program probed_program.cpp)
target_compile_options(probed_program PRIVATE -O0)
target_link_libraries(probed_program PRIVATE jitprobe_test_loop)
set_target_properties(probed_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

jitprobe_test(runtime
  SOURCES fork_test.cpp hardship_test.cpp recording_test.cpp ring_test.cpp signal_test.cpp
  USES jitprobe_test_loop jitprobe_test_support)
foreach(clock monotonic ordered)
  gtest_discover_tests(runtime_test DISCOVERY_MODE PRE_TEST TEST_SUFFIX .${clock}
    TEST_FILTER Recording.OrdersThreadsThatTakeTurns
    PROPERTIES TIMEOUT 600 LABELS runtime ENVIRONMENT JITPROBE_CLOCK=${clock})
endforeach()
jitprobe_test_runs(runtime_test PROBED_PROGRAM probed_program)
if(JITPROBE_ARCH STREQUAL "aarch64")
  target_sources(runtime_test PRIVATE a64_tag_test.cpp)
endif()

# Without generated code, so that ThreadSanitizer sees every access.
jitprobe_test(buffer SOURCES buffer_test.cpp USES jitprobe_recorder jitprobe_test_support)

jitprobe_test(recorded SOURCES recorded_test.cpp USES jitprobe_test_support)
jitprobe_test_runs(recorded_test PROBED_PROGRAM probed_program)
jitprobe_test_runs(recorded_test JITPROBE_COMMAND jitprobe_cli)

add_test(NAME HitSafe.CallsNothingElseAndUsesNoVectorRegister
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/hit_safe_test.sh $<TARGET_OBJECTS:jitprobe_hit_safe>
  COMMAND_EXPAND_LISTS)
set_tests_properties(HitSafe.CallsNothingElseAndUsesNoVectorRegister PROPERTIES LABELS hit_safe
  ENVIRONMENT "NM=${CMAKE_NM};OBJDUMP=${CMAKE_OBJDUMP}")

if(CMAKE_CROSSCOMPILING_EMULATOR)
  # It runs for every instruction that is stepped.
  set_source_files_properties(aarch64/stepping.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
