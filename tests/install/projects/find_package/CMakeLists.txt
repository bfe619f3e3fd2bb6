# A user's project. It states no C++ standard: the package must.
cmake_minimum_required(VERSION 3.25)
project(user CXX)

set(COMPONENTS orc trace wasm CACHE STRING "Each has a program here")
find_package(jitprobe 0.1 REQUIRED COMPONENTS ${COMPONENTS})

find_package(asmjit REQUIRED)
add_executable(probes probes.cpp)
target_link_libraries(probes PRIVATE jitprobe::jitprobe asmjit::asmjit)

foreach(name IN LISTS COMPONENTS)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE jitprobe::${name})
endforeach()

if(TARGET orc)
  execute_process(COMMAND llvm-config-19 --includedir --libfiles OUTPUT_VARIABLE llvm)
  string(REGEX MATCH "([^\n]+)\n([^\n]+)" llvm "${llvm}")
  target_include_directories(orc SYSTEM PRIVATE ${CMAKE_MATCH_1})
  target_link_libraries(orc PRIVATE ${CMAKE_MATCH_2})
endif()
