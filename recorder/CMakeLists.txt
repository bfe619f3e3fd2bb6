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

jitprobe_part(captures SOURCES places/captures.cpp USES jitprobe_registers)

jitprobe_part(watchers
  SOURCES engines/announcing.cpp perf/perf_events.cpp places/breakpoints.cpp places/finder.cpp
    places/hit_log.cpp places/hit_values.cpp places/pauses.cpp places/watcher.cpp
    samples/attaching.cpp samples/processes.cpp samples/sample_namer.cpp samples/sampler.cpp
    samples/${JITPROBE_ARCH}/unwinding.cpp strays.cpp switches/switch_recorder.cpp
  USES jitprobe_captures jitprobe_recorder jitprobe_symbols)

# jitprobe_agent(NAME SOURCES file... [USES target...]) is for a program to load, and to call for as
# long as it lives.
function(jitprobe_agent name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(jitprobe_${name} MODULE ${arg_SOURCES})
  target_link_libraries(jitprobe_${name} PRIVATE jitprobe_code_log ${arg_USES})
  target_link_options(jitprobe_${name} PRIVATE LINKER:-z,nodelete LINKER:--as-needed)
  jitprobe_hide_internals(jitprobe_${name})
  set_target_properties(jitprobe_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/jitprobe)
  jitprobe_find_libraries_from(jitprobe_${name} lib/jitprobe)
  install(TARGETS jitprobe_${name} LIBRARY DESTINATION lib/jitprobe)
  add_dependencies(jitprobe_watchers jitprobe_${name})
endfunction()

jitprobe_agent(code_agent
  SOURCES engines/node_agent.cpp engines/node_entries.cpp engines/${JITPROBE_ARCH}/patching.cpp
  USES jitprobe jitprobe_captures jitprobe_listing ${CMAKE_DL_LIBS})
jitprobe_agent(jvm_agent SOURCES engines/jvm_agent.cpp)
jitprobe_agent(loader_agent SOURCES engines/loader_agent.cpp)
target_include_directories(jitprobe_loader_agent PRIVATE ../runtime/${JITPROBE_ARCH})
target_compile_options(jitprobe_loader_agent PRIVATE -fno-builtin -fno-exceptions)
target_link_options(jitprobe_loader_agent PRIVATE LINKER:-z,initfirst)
