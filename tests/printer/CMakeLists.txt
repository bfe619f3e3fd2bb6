jitprobe_test(printer SOURCES printer_test.cpp USES jitprobe_printer)
