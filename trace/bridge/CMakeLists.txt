if(NOT EMSCRIPTEN)
  # Nothing links this. It gives the linter the file's flags.
  jitprobe_part(bridge SOURCES bridge.cpp USES jitprobe_trace jitprobe_trace_export)
  set_target_properties(jitprobe_bridge PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

# js/build.sh puts bin/engine.js and bin/engine.wasm into the package.
add_executable(engine bridge.cpp ../trace_processor.cpp)
target_link_libraries(engine PRIVATE jitprobe_trace_export jitprobe_trace_sql)
# The code is optimised already, and -O2 here would run Binaryen over all of it at each link.
target_link_options(engine PRIVATE -O1 -fwasm-exceptions --no-entry
  -sMODULARIZE -sENVIRONMENT=web -sDYNAMIC_EXECUTION=0 -sASSERTIONS=0
  -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=4MB -sALLOW_TABLE_GROWTH
  -sEXPORTED_FUNCTIONS=_jitprobe_open,_jitprobe_request_buffer,_jitprobe_request
  -sEXPORTED_RUNTIME_METHODS=addFunction,HEAPU8)
