# A user's project, in C alone, that builds the library itself.
cmake_minimum_required(VERSION 3.25)
project(user C)

include(FetchContent)
FetchContent_Declare(jitprobe GIT_REPOSITORY ${URL} GIT_TAG main)
FetchContent_MakeAvailable(jitprobe)

add_executable(program ../jit.c ../main.c)
target_link_libraries(program PRIVATE jitprobe::jitprobe)
