set(JITPROBE_ARCH ${CMAKE_SYSTEM_PROCESSOR} CACHE INTERNAL "The folder of each architecture-specific part")
if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${JITPROBE_ARCH}/machine.h)
  message(FATAL_ERROR "jitprobe runs on x86_64 and aarch64, and is not ported to ${JITPROBE_ARCH}")
endif()

find_package(Threads REQUIRED)

set(hit_safe_sources clock.cpp counters.cpp file_mapping.cpp growth.cpp known_pages.cpp
  lane_chunks.cpp lanes.cpp overflow.cpp recording.cpp stderr.cpp trace_memory.cpp
  ${JITPROBE_ARCH}/guarded_copy.S)

# With -mgeneral-regs-only, clang can't parse the standard headers on x86-64.
set(no_vectors_x86_64 -mno-sse -mno-mmx)
# The out-of-line atomics are in another library, whose registers we do not control.
set(no_vectors_aarch64 -mgeneral-regs-only -mno-outline-atomics)

# See hit_safe.h. These come after the build type's flags, and so win over them.
add_library(jitprobe_hit_safe OBJECT ${hit_safe_sources})
target_include_directories(jitprobe_hit_safe
  PUBLIC ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${JITPROBE_ARCH})
target_compile_options(jitprobe_hit_safe PRIVATE
  -O2 ${no_vectors_${JITPROBE_ARCH}} -fno-builtin -fno-exceptions -fno-stack-protector
  -fno-sanitize=address,undefined -U_GLIBCXX_ASSERTIONS)

jitprobe_part(code_log SOURCES code_log.cpp)

jitprobe_part(runtime
  SOURCES clock_choice.cpp environment.cpp procfs.cpp tracing.cpp
  USES jitprobe_code_log jitprobe_hit_safe fmt::fmt Threads::Threads)
