jitprobe_part(printer SOURCES escape.cpp values.cpp USES jitprobe_definitions fmt::fmt)
