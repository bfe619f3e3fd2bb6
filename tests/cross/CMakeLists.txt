set(JITPROBE_NATIVE_BUILD "" CACHE PATH "In a cross-build, the folder of a build for this machine")
if(NOT JITPROBE_NATIVE_BUILD)
  return()
endif()

jitprobe_test(cross
  SOURCES aarch64/exchange_test.cpp aarch64/not_ported_test.cpp aarch64/page_size_test.cpp
  USES jitprobe_test_support)
jitprobe_test_runs(cross_test EMULATED_COMMAND jitprobe_cli)
jitprobe_test_runs(cross_test EMULATED_PROGRAM probed_program)
target_compile_definitions(cross_test PRIVATE
  NATIVE_COMMAND="${JITPROBE_NATIVE_BUILD}/bin/jitprobe"
  NATIVE_PROGRAM="${JITPROBE_NATIVE_BUILD}/tests/probed_program")
