find_package(asmjit REQUIRED)

# For programs of ours that use AsmJit. Debian's package leaves the definition out.
add_library(jitprobe_asmjit INTERFACE)
target_link_libraries(jitprobe_asmjit INTERFACE asmjit::asmjit)
target_compile_definitions(jitprobe_asmjit INTERFACE ASMJIT_STATIC)

file(GLOB sources CONFIGURE_DEPENDS announce/*.cpp api/*.cpp backend/*.cpp callbacks/*.cpp guard/*.cpp
  memory/*.cpp sites/*.cpp backend/${JITPROBE_ARCH}/*.cpp backend/${JITPROBE_ARCH}/*.S)
# `record --at` reads the names of registers too.
set(register_sources ${sources})
list(FILTER register_sources INCLUDE REGEX "/(registers|cpu)\\.cpp$")
list(REMOVE_ITEM sources ${register_sources})
jitprobe_part(registers SOURCES ${register_sources} USES jitprobe_probes jitprobe_runtime)

add_library(jitprobe SHARED ${sources})
# Its tail calls must be such in every kind of build.
set_source_files_properties(guard/signal_calls.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
add_library(jitprobe::jitprobe ALIAS jitprobe)
target_include_directories(jitprobe PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(jitprobe PRIVATE
  jitprobe_registers jitprobe_recorder jitprobe_printer jitprobe_asmjit)
set_target_properties(jitprobe PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# The version script hides its AsmJit from the user's. Stubs point into it, so it is never unloaded,
# and they can't afford lazy binding.
target_link_options(jitprobe PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--wrap=stderr LINKER:-z,nodelete LINKER:-z,now)
