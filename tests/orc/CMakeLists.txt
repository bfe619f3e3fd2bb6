if(NOT TARGET jitprobe_orc)
  add_test(NAME Orc.NeedsLlvm COMMAND sh -c "exit 77")
  set_tests_properties(Orc.NeedsLlvm PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

jitprobe_test(orc SOURCES orc_test.cpp test_jit.cpp
  USES jitprobe_orc jitprobe_llvm jitprobe_test_support fmt::fmt)
