jitprobe_test(probes SOURCES probes_test.cpp USES jitprobe_probes jitprobe_printer)
