add_library(guard_jit SHARED ${JITPROBE_ARCH}/jit.cpp)
target_link_libraries(guard_jit PRIVATE jitprobe)

# The same program, for each way in which the library gets into a process.
foreach(way IN ITEMS linked indirect loaded)
  add_executable(guard_${way} program.cpp)
  target_compile_definitions(guard_${way} PRIVATE GUARD_JIT="$<TARGET_FILE:guard_jit>")
  set_target_properties(guard_${way} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(guard_${way} guard_jit)
endforeach()
target_link_libraries(guard_linked PRIVATE -Wl,--no-as-needed jitprobe)
target_link_libraries(guard_indirect PRIVATE -Wl,--no-as-needed guard_jit)
target_link_options(guard_loaded PRIVATE LINKER:-z,relro,-z,now)

jitprobe_test(guard SOURCES guard_test.cpp USES jitprobe_test_support)
jitprobe_test_runs(guard_test JITPROBE_COMMAND jitprobe_cli)
jitprobe_test_runs(guard_test GUARD_LINKED guard_linked)
jitprobe_test_runs(guard_test GUARD_INDIRECT guard_indirect)
jitprobe_test_runs(guard_test GUARD_LOADED guard_loaded)
