file(GLOB machine_sources CONFIGURE_DEPENDS ${JITPROBE_ARCH}/*.cpp ${JITPROBE_ARCH}/*.S)
jitprobe_test(jit
  SOURCES asmjit_test.cpp harness.cpp callback_test.cpp code_cache_test.cpp conditions_test.cpp
          operands_test.cpp property_test.cpp random_probe.cpp ${machine_sources}
  USES jitprobe jitprobe_asmjit jitprobe_test_support)
target_include_directories(jit_test PRIVATE ${JITPROBE_ARCH})

if(JITPROBE_ARCH STREQUAL "x86_64")
  set(cpu_settings JITPROBE_CPU=sse2 JITPROBE_CPU=avx)
  add_test(NAME Callbacks.KeepTheRegistersOfApx
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/x86_64/apx_test.sh $<TARGET_FILE:jitprobe>)
  set_tests_properties(Callbacks.KeepTheRegistersOfApx PROPERTIES SKIP_RETURN_CODE 77 LABELS apx)
else()
  target_sources(jit_test PRIVATE ../runtime/aarch64/stepping.cpp)
endif()

# Each setting selects other code in the stubs, so all tests run again with it.
foreach(setting ${cpu_settings} JITPROBE_CLOCK=monotonic)
  string(REGEX REPLACE ".*=" "" value ${setting})
  gtest_discover_tests(jit_test DISCOVERY_MODE PRE_TEST TEST_SUFFIX .${value}
    PROPERTIES TIMEOUT 600 LABELS jit ENVIRONMENT ${setting})
endforeach()
