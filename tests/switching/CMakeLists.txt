jitprobe_test(switching SOURCES switching_test.cpp
  USES jitprobe jitprobe_asmjit jitprobe_test_support capstone)
target_compile_definitions(switching_test PRIVATE JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>"
  REGEX_JIT="$<TARGET_FILE:regex_jit>")
add_dependencies(switching_test jitprobe_cli regex_jit)
