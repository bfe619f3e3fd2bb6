# The build with Emscripten. scripts/webassembly.sh has compiled the libraries that it uses.

# jitprobe_wasm_library(PACKAGE TARGET FOLDER) also makes find_package(PACKAGE) content with it.
function(jitprobe_wasm_library package target folder)
  add_library(${target} STATIC IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${JITPROBE_WASM_LIBRARIES}/${folder}/lib.a
    INTERFACE_INCLUDE_DIRECTORIES ${JITPROBE_WASM_LIBRARIES}/${folder}/include)
  set(config ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/${package}Config)
  file(WRITE ${config}.cmake "")
  file(WRITE ${config}Version.cmake "set(PACKAGE_VERSION_COMPATIBLE TRUE)")
endfunction()

jitprobe_wasm_library(capstone PkgConfig::capstone capstone)
jitprobe_wasm_library(fmt fmt::fmt fmtlib)
jitprobe_wasm_library(simdjson simdjson::simdjson simdjson)
jitprobe_wasm_library(SQLite3 SQLite::SQLite3 sqlite3)
jitprobe_wasm_library(ZLIB ZLIB::ZLIB zlib)
jitprobe_wasm_library(zstd PkgConfig::zstd libzstd)

# protozero and xxHash are only headers. The host's are used, without the others that lie beside them.
find_path(host_protozero protozero/pbf_reader.hpp PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_path(host_xxhash xxhash.h PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set(PROTOZERO_INCLUDE_DIR ${PROJECT_BINARY_DIR}/host_headers)
set(XXHASH_INCLUDE_DIR ${PROTOZERO_INCLUDE_DIR})
file(COPY ${host_protozero}/protozero ${host_xxhash}/xxhash.h DESTINATION ${PROTOZERO_INCLUDE_DIR})
include_directories(SYSTEM ${PROTOZERO_INCLUDE_DIR})

include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-fwasm-exceptions -msimd128)
# Assertions name their files, and the packages must not name the folders that they were built in.
add_compile_options(
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -ffile-prefix-map=${JITPROBE_WASM_LIBRARIES}/=)

add_subdirectory(probes)
add_subdirectory(recorder)
add_subdirectory(printer)
add_subdirectory(trace)
add_subdirectory(wasm_markers)

# Reading the standard headers would be half of the build's time.
target_precompile_headers(jitprobe_trace PRIVATE <algorithm> <array> <deque> <fmt/format.h>
  <functional> <map> <memory> <optional> <span> <string> <unordered_map> <variant> <vector>)
foreach(target jitprobe_analysis jitprobe_trace_export jitprobe_trace_sql engine)
  target_precompile_headers(${target} REUSE_FROM jitprobe_trace)
endforeach()
