jitprobe_test(trace SOURCES reader_test.cpp text_pool_test.cpp USES jitprobe_test_support)
jitprobe_test(slices SOURCES slices_test.cpp USES jitprobe_test_support)
