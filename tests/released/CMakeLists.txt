jitprobe_test(released SOURCES released_test.cpp USES jitprobe_test_support)
jitprobe_test_runs(released_test JITPROBE_COMMAND jitprobe_cli)
target_compile_definitions(released_test PRIVATE TRACES="${CMAKE_CURRENT_SOURCE_DIR}")
