find_package(asmjit REQUIRED)

# For programs of ours that use AsmJit. Debian's package leaves the definition out.
add_library(jitprobe_asmjit INTERFACE)
target_link_libraries(jitprobe_asmjit INTERFACE asmjit::asmjit)
target_compile_definitions(jitprobe_asmjit INTERFACE ASMJIT_STATIC)

file(GLOB backend_sources CONFIGURE_DEPENDS ${JITPROBE_ARCH}/*.cpp ${JITPROBE_ARCH}/*.S)
add_library(jitprobe SHARED
  assembling.cpp c_api.cpp code_access.cpp fault_guard.cpp forks.cpp hit.cpp imports.cpp live_site.cpp
  registers.cpp registry.cpp sanitizer_stack.cpp signal_calls.cpp stderr_shim.cpp stub_memory.cpp
  switch_rules.cpp ${backend_sources}
  announce/announcer.cpp announce/dwarf.cpp announce/executable.cpp announce/gdb.cpp
  announce/jitdump.cpp announce/perf_file.cpp announce/perf_map.cpp announce/symbol_file.cpp)
add_library(jitprobe::jitprobe ALIAS jitprobe)
target_include_directories(jitprobe PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(jitprobe PRIVATE
  $<LINK_LIBRARY:WHOLE_ARCHIVE,jitprobe_probes> jitprobe_printer jitprobe_asmjit)
set_target_properties(jitprobe PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# The version script hides its AsmJit from the user's. Stubs point into it, so it is never unloaded,
# and they can't afford lazy binding.
target_link_options(jitprobe PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--wrap=stderr LINKER:-z,nodelete LINKER:-z,now)
