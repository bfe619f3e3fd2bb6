jitprobe_test(switching SOURCES switching_test.cpp
  USES jitprobe jitprobe_asmjit jitprobe_test_support capstone)
if(TARGET regex_jit)
  jitprobe_test_runs(switching_test JITPROBE_COMMAND jitprobe_cli)
  jitprobe_test_runs(switching_test REGEX_JIT regex_jit)
endif()
