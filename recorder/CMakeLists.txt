find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Readers of traces need only this part.
jitprobe_part(blocks SOURCES blocks/block_reading.cpp blocks/block_writer.cpp blocks/packing.cpp
  blocks/samples.cpp)
target_include_directories(jitprobe_blocks SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
if(EMSCRIPTEN)
  return()
endif()

jitprobe_part(recorder
  SOURCES block_heap.cpp chunk_pool.cpp clock_samples.cpp drain.cpp pruning.cpp recorder.cpp ring.cpp
    trace_file.cpp
  USES jitprobe_blocks jitprobe_definitions jitprobe_runtime)

if(NOT JITPROBE_ALL)
  return()
endif()

# What only `record` does.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET GLOBAL libdw)
jitprobe_part(symbols
  SOURCES symbols/address_space.cpp symbols/code_file.cpp symbols/elf_file.cpp symbols/extent.cpp
    symbols/jitdump.cpp symbols/modules.cpp
  USES jitprobe_blocks jitprobe_listing PkgConfig::libdw)

jitprobe_part(watchers
  SOURCES engines/announcing.cpp perf/perf_events.cpp samples/processes.cpp samples/sample_namer.cpp
    samples/sampler.cpp samples/${JITPROBE_ARCH}/unwinding.cpp strays.cpp switches/switch_recorder.cpp
  USES jitprobe_recorder jitprobe_symbols)

# Node.js and Java VMs load this, and call it for as long as they live.
add_library(jitprobe_code_agent MODULE engines/jvm_agent.cpp engines/node_agent.cpp)
target_link_libraries(jitprobe_code_agent PRIVATE jitprobe_code_log ${CMAKE_DL_LIBS})
target_link_options(jitprobe_code_agent PRIVATE LINKER:-z,nodelete)
jitprobe_hide_internals(jitprobe_code_agent)
set_target_properties(jitprobe_code_agent PROPERTIES PREFIX "" OUTPUT_NAME code_agent
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/jitprobe)
install(TARGETS jitprobe_code_agent LIBRARY DESTINATION lib/jitprobe)
add_dependencies(jitprobe_watchers jitprobe_code_agent)
