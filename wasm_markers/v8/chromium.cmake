# The agent for Chromium, and the stand-in that loads it.
add_library(jitprobe_chromium_agent MODULE chromium/agent.cpp chromium/engine.cpp chromium/image.cpp)
target_link_libraries(jitprobe_chromium_agent PRIVATE jitprobe_capture)
jitprobe_hide_internals(jitprobe_chromium_agent)
set_target_properties(jitprobe_chromium_agent PROPERTIES
  PREFIX "" OUTPUT_NAME chromium_agent
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${agent_folder})
jitprobe_find_libraries_from(jitprobe_chromium_agent ${agent_folder})
install(TARGETS jitprobe_chromium_agent LIBRARY DESTINATION ${agent_folder})

add_library(jitprobe_chromium_stand_in MODULE chromium/stand_in.cpp)
target_include_directories(jitprobe_chromium_stand_in
  PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_options(jitprobe_chromium_stand_in
  PRIVATE LINKER:--as-needed LINKER:--auxiliary=${stood_in_library})
set_target_properties(jitprobe_chromium_stand_in PROPERTIES
  OUTPUT_NAME XNVCtrl SUFFIX .so.0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${agent_folder}/chromium)
install(TARGETS jitprobe_chromium_stand_in LIBRARY DESTINATION ${agent_folder}/chromium)

add_dependencies(jitprobe_chromium_launch jitprobe_chromium_agent jitprobe_chromium_stand_in)
