# A user's project. It states no C++ standard: the package must.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

find_package(asmjit REQUIRED)
find_package(jitprobe 0.1 REQUIRED)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE jitprobe::jitprobe jitprobe::wasm asmjit::asmjit)
