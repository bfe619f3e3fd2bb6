find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

# Readers of traces need only this part.
jitprobe_part(definitions SOURCES counts.cpp definitions.cpp lineage.cpp USES fmt::fmt)
target_include_directories(jitprobe_definitions SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

jitprobe_part(probes SOURCES shape.cpp USES jitprobe_definitions fmt::fmt)
