# What `cmake --install` puts in place. No file names the prefix, so the whole can be moved.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/jitprobe)
set(pkgconfig_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# jitprobe_install_library(TARGET DESCRIPTION [REQUIRES package]) installs a shared library, with its
# entry in the CMake package and its pkg-config file.
function(jitprobe_install_library library description)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" REQUIRES "")
  install(TARGETS ${library} EXPORT jitprobe INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  target_compile_features(${library} PUBLIC cxx_std_20)
  set_target_properties(${library} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN)

  string(REPLACE _ - package ${library})
  file(RELATIVE_PATH include_folder
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION ${pkgconfig_folder})
endfunction()

jitprobe_install_library(jitprobe "Probes for generated code")
jitprobe_install_library(jitprobe_wasm "WebAssembly modules with trace marks")
jitprobe_install_library(jitprobe_trace_processor "SQL over traces")
if(TARGET jitprobe_orc)
  jitprobe_install_library(jitprobe_orc "Probes for LLVM ORC JITs" REQUIRES jitprobe)
endif()

file(RELATIVE_PATH libraries_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(jitprobe_cli PROPERTIES INSTALL_RPATH $ORIGIN/${libraries_from_command})
install(TARGETS jitprobe_cli)

install(DIRECTORY include/jitprobe TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The libraries' dependencies are all private, so the list of targets is the whole package.
install(EXPORT jitprobe
  NAMESPACE jitprobe:: FILE jitprobeConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(jitprobeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/jitprobeConfigVersion.cmake DESTINATION ${package_folder})
