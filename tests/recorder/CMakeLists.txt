jitprobe_test(packing SOURCES packing_test.cpp USES jitprobe_blocks)
jitprobe_test(lineage SOURCES lineage_test.cpp USES jitprobe_definitions)
