jitprobe_test(place SOURCES place_test.cpp USES jitprobe_probes jitprobe_test_support)

# QEMU has no perf events, and the programs are written for x86-64.
if(NOT JITPROBE_ARCH STREQUAL "x86_64")
  return()
endif()

find_package(Threads REQUIRED)
add_executable(stepper stepper.cpp)
target_compile_options(stepper PRIVATE -O2 -g)
target_link_libraries(stepper PRIVATE jitprobe Threads::Threads)
set_target_properties(stepper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

jitprobe_test(places SOURCES breakpoints_test.cpp node_test.cpp USES jitprobe_test_support)
jitprobe_test_runs(places_test JITPROBE_COMMAND jitprobe_cli)
jitprobe_test_runs(places_test STEPPER stepper)
target_compile_definitions(places_test PRIVATE
  PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/programs/" BUILD_DIR="${PROJECT_BINARY_DIR}"
  PACKAGE_DIR="${PROJECT_SOURCE_DIR}/js")
