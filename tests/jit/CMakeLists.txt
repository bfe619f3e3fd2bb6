file(GLOB machine_sources CONFIGURE_DEPENDS ${JITPROBE_ARCH}/*.cpp ${JITPROBE_ARCH}/*.S)
jitprobe_test(jit
  SOURCES harness.cpp callback_test.cpp property_test.cpp random_probe.cpp ${machine_sources}
  USES jitprobe jitprobe_asmjit jitprobe_test_support)

# Each setting selects other code in the stubs, so all tests run again with it.
foreach(setting JITPROBE_CPU=sse2 JITPROBE_CPU=avx JITPROBE_CLOCK=monotonic)
  string(REGEX REPLACE ".*=" "" value ${setting})
  gtest_discover_tests(jit_test DISCOVERY_MODE PRE_TEST TEST_SUFFIX .${value}
    PROPERTIES TIMEOUT 600 LABELS jit ENVIRONMENT ${setting})
endforeach()
