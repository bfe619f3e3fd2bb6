# What `cmake --install` puts in place. No file names the prefix, so the whole can be moved.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/jitprobe)
set(pkgconfig_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# jitprobe_install_library(TARGET DESCRIPTION RUNTIME DEVELOPMENT [REQUIRES package]) installs a
# shared library in the component RUNTIME, and what CMake and pkg-config need in DEVELOPMENT.
function(jitprobe_install_library library description runtime development)
  cmake_parse_arguments(PARSE_ARGV 4 arg "" REQUIRES "")
  install(TARGETS ${library} EXPORT ${library}
    LIBRARY COMPONENT ${runtime} NAMELINK_COMPONENT ${development}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${library}
    NAMESPACE jitprobe:: DESTINATION ${package_folder} COMPONENT ${development})
  # A project in C alone knows no features of C++.
  target_compile_features(${library} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  set_target_properties(${library} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  jitprobe_find_libraries_from(${library} ${CMAKE_INSTALL_LIBDIR})

  string(REPLACE _ - package ${library})
  file(RELATIVE_PATH include_folder
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc
    DESTINATION ${pkgconfig_folder} COMPONENT ${development})
endfunction()

jitprobe_install_library(jitprobe "Probes for generated code" libjitprobe0 jitprobe)
install(DIRECTORY include/jitprobe TYPE INCLUDE PATTERN orc.h EXCLUDE)

write_basic_package_version_file(jitprobeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/jitprobeConfig.cmake ${PROJECT_BINARY_DIR}/jitprobeConfigVersion.cmake
  DESTINATION ${package_folder})

if(TARGET jitprobe_orc)
  jitprobe_install_library(jitprobe_orc "Probes for LLVM ORC JITs" jitprobe-orc jitprobe-orc
    REQUIRES jitprobe)
  install(FILES include/jitprobe/orc.h
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/jitprobe COMPONENT jitprobe-orc)
endif()

if(JITPROBE_ALL)
  jitprobe_install_library(jitprobe_wasm "WebAssembly modules with trace marks" jitprobe jitprobe)
  jitprobe_install_library(jitprobe_trace_processor "SQL over traces" jitprobe jitprobe)

  jitprobe_find_libraries_from(jitprobe_cli ${CMAKE_INSTALL_BINDIR})
  install(TARGETS jitprobe_cli)

  install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
  install(DIRECTORY docs TYPE DOC)
endif()
