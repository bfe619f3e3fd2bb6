if(NOT TARGET regex_jit)
  return()
endif()

jitprobe_test(examples SOURCES examples_test.cpp USES regex_matcher jitprobe_test_support)
target_include_directories(examples_test PRIVATE ${JITPROBE_ARCH})
jitprobe_test_runs(examples_test FIRST_PROBE first_probe)
jitprobe_test_runs(examples_test REGEX_JIT regex_jit)
