if(NOT TARGET regex_jit)
  return()
endif()

jitprobe_test(examples SOURCES examples_test.cpp USES regex_matcher jitprobe_test_support)
target_compile_definitions(examples_test PRIVATE
  FIRST_PROBE="$<TARGET_FILE:first_probe>"
  REGEX_JIT="$<TARGET_FILE:regex_jit>")
add_dependencies(examples_test first_probe regex_jit)
