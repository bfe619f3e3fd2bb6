set(agent_folder lib/jitprobe)

# For `jitprobe record`, which finds the agent in ../lib/jitprobe.
jitprobe_part(node_launch SOURCES node/launch.cpp node/watch.cpp processes.cpp
  USES jitprobe jitprobe_runtime fmt::fmt)
set(preload ${PROJECT_BINARY_DIR}/${agent_folder}/node_preload.cjs)
jitprobe_script(jitprobe_node_preload node/preload.ts ${preload})
add_dependencies(jitprobe_node_launch jitprobe_node_preload)
install(FILES ${preload} DESTINATION ${agent_folder})

set(stood_in_library /usr/lib/x86_64-linux-gnu/libXNVCtrl.so.0)
jitprobe_part(chromium_launch SOURCES chromium/launch.cpp USES jitprobe_node_launch)
target_compile_definitions(jitprobe_chromium_launch PRIVATE STOOD_IN_LIBRARY="${stood_in_library}")

# V8 compiles marks on x86-64 only.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(capstone REQUIRED IMPORTED_TARGET capstone)

jitprobe_part(capture SOURCES capture.cpp detour.cpp engine.cpp mark_sites.cpp parameters.cpp
  USES jitprobe jitprobe_wasm_format jitprobe_printer PkgConfig::capstone)

add_library(jitprobe_node_agent MODULE node/native_markers.cpp node/addon.cpp node/engine.cpp node/symbols.cpp)
target_link_libraries(jitprobe_node_agent PRIVATE jitprobe_capture jitprobe_wasm_instrument)
jitprobe_hide_internals(jitprobe_node_agent)
# V8 jumps into the agent for as long as the process lives.
target_link_options(jitprobe_node_agent PRIVATE LINKER:-z,nodelete)
set_target_properties(jitprobe_node_agent PROPERTIES
  PREFIX "" OUTPUT_NAME node_agent SUFFIX .node
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${agent_folder})
jitprobe_find_libraries_from(jitprobe_node_agent ${agent_folder})
install(TARGETS jitprobe_node_agent LIBRARY DESTINATION ${agent_folder})
add_dependencies(jitprobe_node_launch jitprobe_node_agent)

include(chromium.cmake)
