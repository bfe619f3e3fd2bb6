set(script ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh)
set(properties LABELS install TIMEOUT 600 SKIP_RETURN_CODE 77)

add_test(NAME Install.packing COMMAND ${script} packing ${PROJECT_BINARY_DIR})
add_test(NAME Install.fetch_content COMMAND ${script} fetch_content ${PROJECT_BINARY_DIR})
add_test(NAME Install.missing_part COMMAND ${script} missing_part ${PROJECT_BINARY_DIR})
set_tests_properties(Install.packing Install.fetch_content Install.missing_part
  PROPERTIES ${properties})
set_tests_properties(Install.packing PROPERTIES FIXTURES_SETUP packages)

foreach(case IN ITEMS archive debs without_orc contents exports find_package pkg_config dlopen npm)
  add_test(NAME Install.${case} COMMAND ${script} ${case} ${PROJECT_BINARY_DIR})
  set_tests_properties(Install.${case} PROPERTIES ${properties} FIXTURES_REQUIRED packages)
endforeach()

# Never built: it gives the linter these files' flags.
file(GLOB sources CONFIGURE_DEPENDS projects/*.c projects/*/*.cpp)
add_library(install_projects OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(install_projects
  PRIVATE jitprobe jitprobe_asmjit $<TARGET_NAME_IF_EXISTS:jitprobe_llvm>)
