include(extract.cmake)

jitprobe_test(manual SOURCES ${JITPROBE_ARCH}/samples_test.cpp
  USES jitprobe jitprobe_asmjit jitprobe_test_support)
target_include_directories(manual_test PRIVATE ${samples_folder})

add_test(NAME Manual.HasNoUntestedSampleOrBrokenLink
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pages_test.sh ${samples_folder}/index)
add_test(NAME Manual.FoldersDependOnEachOtherAsItSays
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.sh)
set_tests_properties(Manual.HasNoUntestedSampleOrBrokenLink Manual.FoldersDependOnEachOtherAsItSays
  PROPERTIES LABELS manual)

# The others are written for x86-64.
if(NOT JITPROBE_ARCH STREQUAL "x86_64" OR NOT TARGET regex_jit)
  return()
endif()

target_sources(manual_test PRIVATE c_sample.c scripts_test.cpp)
target_link_libraries(manual_test PRIVATE jitprobe_wasm)
target_compile_definitions(manual_test PRIVATE
  SAMPLES="${samples_folder}" NPM_PACKAGE="${PROJECT_SOURCE_DIR}/js"
  ENGINE="${PROJECT_SOURCE_DIR}/build-wasm/bin/engine.wasm")
jitprobe_test_runs(manual_test JITPROBE_COMMAND jitprobe_cli)
jitprobe_test_runs(manual_test REGEX_JIT regex_jit)
jitprobe_test_runs(manual_test MISCOMPILE miscompile)

add_executable(events_sample events_sample.c)
target_include_directories(events_sample PRIVATE ${samples_folder})
target_link_libraries(events_sample PRIVATE jitprobe)
jitprobe_test_runs(manual_test EVENTS_SAMPLE events_sample)

if(TARGET jitprobe_orc)
  target_sources(manual_test PRIVATE orc_test.cpp)
  target_link_libraries(manual_test PRIVATE jitprobe_orc jitprobe_llvm)
endif()
