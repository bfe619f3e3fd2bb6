foreach(case IN ITEMS find_package pkg_config node_marks)
  add_test(NAME Install.${case}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${case} ${PROJECT_BINARY_DIR}
            ${CMAKE_INSTALL_LIBDIR})
  # Each install writes a manifest into the build folder.
  set_tests_properties(Install.${case} PROPERTIES
    LABELS install TIMEOUT 600 RESOURCE_LOCK install SKIP_RETURN_CODE 77
    ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endforeach()

# Never built: it gives the linter this file's flags.
find_package(asmjit REQUIRED)
add_library(install_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(install_consumer PRIVATE jitprobe::jitprobe asmjit::asmjit)
