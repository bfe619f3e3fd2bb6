jitprobe_part(wasm_format
  SOURCES binary.cpp module.cpp module_marks.cpp opcodes.cpp trace_inst.cpp value_type.cpp walker.cpp
  USES fmt::fmt)
add_subdirectory(instrument)
if(EMSCRIPTEN)
  return()
endif()

find_path(BINARYEN_INCLUDE_DIR binaryen-c.h REQUIRED)
find_library(BINARYEN_LIBRARY binaryen REQUIRED)

jitprobe_part(wasm_inspect SOURCES inspect.cpp USES jitprobe_wasm_format)

# A library of its own, so that a JIT that links libjitprobe does not load Binaryen.
add_library(jitprobe_wasm SHARED marker_module.cpp parse_marker.cpp)
add_library(jitprobe::wasm ALIAS jitprobe_wasm)
target_include_directories(jitprobe_wasm
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${BINARYEN_INCLUDE_DIR})
target_link_libraries(jitprobe_wasm
  PRIVATE jitprobe_wasm_format jitprobe_printer ${BINARYEN_LIBRARY})
set_target_properties(jitprobe_wasm PROPERTIES EXPORT_NAME wasm)
jitprobe_hide_internals(jitprobe_wasm)

add_subdirectory(v8)
