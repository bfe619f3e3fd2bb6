file(GLOB machine_sources CONFIGURE_DEPENDS ${JITPROBE_ARCH}/*.cpp)
jitprobe_test(switching SOURCES record_only_test.cpp switching_test.cpp ${machine_sources}
  USES jitprobe jitprobe_asmjit jitprobe_test_support)
jitprobe_test_runs(switching_test JITPROBE_COMMAND jitprobe_cli)
jitprobe_test_runs(switching_test REGEX_JIT regex_jit)

if(JITPROBE_ARCH STREQUAL "x86_64")
  target_link_libraries(switching_test PRIVATE capstone)
endif()
jitprobe_test_unforced(switching)
