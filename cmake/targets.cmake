# What all of the project's targets have in common.

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

find_package(fmt REQUIRED)

# jitprobe_part(NAME SOURCES file... [USES target...]) makes the static library jitprobe_NAME.
# USES is the whole list of what the part may call.
function(jitprobe_part name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(jitprobe_${name} STATIC ${arg_SOURCES})
  target_include_directories(jitprobe_${name}
    PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(jitprobe_${name} PUBLIC ${arg_USES})
endfunction()

# jitprobe_hide_internals(TARGET) hides what -fvisibility leaves in a shared object's exports, such
# as its copies of the standard library's templates.
function(jitprobe_hide_internals target)
  set(script ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

# jitprobe_find_libraries_from(TARGET FOLDER) is for a target that is installed in FOLDER. The build
# folder has the same layout, so one run path serves both. CMake would pad a second one with empty
# entries, which make the loader search the current folder. Libraries of others that are outside the
# system's folders are found where they were linked from.
function(jitprobe_find_libraries_from target folder)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH libraries ${folder} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH $ORIGIN/${libraries} INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# jitprobe_script(TARGET SOURCE OUTPUT) bundles TypeScript into one CommonJS file for Node.js 18 or
# later. It may import the npm package, as "jitprobe", and files in its own folder. This needs
# neither npm nor Node.js.
function(jitprobe_script target source output)
  find_program(JITPROBE_ESBUILD esbuild REQUIRED)
  set(package ${PROJECT_SOURCE_DIR}/js/src)
  file(GLOB_RECURSE package_sources CONFIGURE_DEPENDS ${package}/*.ts)
  cmake_path(GET source PARENT_PATH folder)
  file(GLOB neighbours CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.ts)
  add_custom_command(OUTPUT ${output}
    COMMAND ${JITPROBE_ESBUILD} ${CMAKE_CURRENT_SOURCE_DIR}/${source} --bundle --platform=node
            --target=node18 --log-level=warning --alias:jitprobe=${package}/index.ts
            "--external:#*" --outfile=${output}
    DEPENDS ${source} ${neighbours} ${package_sources}
    VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${output})
endfunction()
