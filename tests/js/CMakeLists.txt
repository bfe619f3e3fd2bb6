# These test js/dist, which `./dev build` and `./dev test` make.
file(GLOB scripts CONFIGURE_DEPENDS *.test.mjs)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME JavaScript.${name} COMMAND node ${script})
  set_tests_properties(JavaScript.${name} PROPERTIES
    LABELS js TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT JITPROBE_COMMAND=$<TARGET_FILE:jitprobe_cli>)
endforeach()

find_package(asmjit REQUIRED)
add_executable(viewer_lanes viewer_lanes.cpp)
target_link_libraries(viewer_lanes PRIVATE jitprobe asmjit::asmjit)
set_target_properties(viewer_lanes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
