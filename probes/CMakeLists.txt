find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

# Readers of traces need only this part, which knows nothing of the operating system.
jitprobe_part(definitions SOURCES definitions.cpp)
target_include_directories(jitprobe_definitions SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

jitprobe_part(probes SOURCES capture.cpp session.cpp site.cpp
  USES jitprobe_definitions jitprobe_runtime)
