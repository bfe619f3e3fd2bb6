find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

# Readers of traces need only this part.
jitprobe_part(definitions SOURCES code_names.cpp counts.cpp definitions.cpp lineage.cpp USES fmt::fmt)
target_include_directories(jitprobe_definitions SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

jitprobe_part(capture_list SOURCES capture_list.cpp USES fmt::fmt)
jitprobe_part(probes SOURCES place.cpp shape.cpp USES jitprobe_capture_list jitprobe_definitions)
