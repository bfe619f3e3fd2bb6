jitprobe_test(trace SOURCES reader_test.cpp USES jitprobe_test_support)
