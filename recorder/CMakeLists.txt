find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Readers of traces need only this part.
jitprobe_part(blocks SOURCES blocks/block_reading.cpp blocks/block_writer.cpp blocks/packing.cpp)
target_include_directories(jitprobe_blocks SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
if(EMSCRIPTEN)
  return()
endif()

jitprobe_part(recorder
  SOURCES block_heap.cpp chunk_pool.cpp clock_samples.cpp drain.cpp pruning.cpp recorder.cpp ring.cpp
    trace_file.cpp
  USES jitprobe_blocks jitprobe_definitions jitprobe_runtime)

# What only `record` does.
jitprobe_part(watchers
  SOURCES strays.cpp switches/perf_buffer.cpp switches/switch_recorder.cpp
  USES jitprobe_recorder)
