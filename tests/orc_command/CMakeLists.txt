if(NOT TARGET jitprobe_orc_runner)
  return()
endif()

jitprobe_test(orc_command SOURCES command_test.cpp lua_test.cpp USES jitprobe_test_support)
add_dependencies(orc_command_test jitprobe_cli)
target_compile_definitions(orc_command_test PRIVATE
  JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>"
  HERE="${CMAKE_CURRENT_SOURCE_DIR}"
  LUA_SOURCE="${PROJECT_BINARY_DIR}/lua")

if(TARGET orc_expression)
  target_sources(orc_command_test PRIVATE example_test.cpp)
  add_dependencies(orc_command_test orc_expression)
  target_compile_definitions(orc_command_test PRIVATE ORC_EXPRESSION="$<TARGET_FILE:orc_expression>")
endif()
