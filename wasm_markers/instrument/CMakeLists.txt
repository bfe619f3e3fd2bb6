jitprobe_part(wasm_instrument
  SOURCES as_calls.cpp as_metadata.cpp instrument.cpp module_writer.cpp on_load.cpp plan.cpp
    selection.cpp values.cpp
  USES jitprobe_wasm_format jitprobe_capture_list jitprobe_printer)

if(NOT EMSCRIPTEN)
  # Nothing links this. It gives the linter the file's flags.
  jitprobe_part(page_bridge SOURCES page_bridge.cpp USES jitprobe_wasm_instrument)
  set_target_properties(jitprobe_page_bridge PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

# js/build.sh puts bin/instrumenter.js and bin/instrumenter.wasm into the package.
add_executable(instrumenter page_bridge.cpp)
target_link_libraries(instrumenter PRIVATE jitprobe_wasm_instrument)
target_link_options(instrumenter PRIVATE -O1 -fwasm-exceptions --no-entry
  -sMODULARIZE -sENVIRONMENT=web -sDYNAMIC_EXECUTION=0 -sASSERTIONS=0 -sALLOW_MEMORY_GROWTH
  -sSTACK_SIZE=1MB -sEXPORTED_FUNCTIONS=_jitprobe_buffer,_jitprobe_size,_jitprobe_instrument
  -sEXPORTED_RUNTIME_METHODS=HEAPU8)
