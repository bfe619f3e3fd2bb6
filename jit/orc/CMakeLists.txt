if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${JITPROBE_ARCH}.cpp)
  message(NOTICE "jitprobe::orc is left out: it is not ported to ${JITPROBE_ARCH}")
  return()
endif()

# LLVM's own CMake package would need the development files of all that LLVM uses.
find_program(JITPROBE_LLVM_CONFIG llvm-config-19)
if(JITPROBE_LLVM_CONFIG)
  execute_process(COMMAND ${JITPROBE_LLVM_CONFIG} --prefix
    OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_path(JITPROBE_LLVM_INCLUDE_DIR llvm/ExecutionEngine/Orc/LLJIT.h
    PATHS ${llvm_prefix}/include NO_DEFAULT_PATH)
  find_library(JITPROBE_LLVM_LIBRARY LLVM-19 HINTS ${llvm_prefix}/lib)
endif()
if(NOT JITPROBE_LLVM_INCLUDE_DIR OR NOT JITPROBE_LLVM_LIBRARY)
  message(NOTICE "jitprobe::orc is left out: it needs LLVM 19 (llvm-19-dev)")
  return()
endif()

# For all of ours that uses LLVM. Its headers' assertions are off, as in its library. One of them
# would refuse to read a stack map's offset into a register.
add_library(jitprobe_llvm INTERFACE)
target_include_directories(jitprobe_llvm SYSTEM INTERFACE ${JITPROBE_LLVM_INCLUDE_DIR})
target_compile_definitions(jitprobe_llvm INTERFACE NDEBUG)
# Debian's is a link from LLVM's prefix to a system folder, which needs no run path.
file(REAL_PATH ${JITPROBE_LLVM_LIBRARY} llvm_library)
target_link_libraries(jitprobe_llvm INTERFACE ${llvm_library})

# Apart, since `jitprobe orc` matches patterns too.
jitprobe_part(orc_names SOURCES names.cpp USES jitprobe_llvm)

add_library(jitprobe_orc SHARED
  attach.cpp counter_links.cpp counts.cpp instrument.cpp linked_object.cpp plan.cpp sites.cpp
  ${JITPROBE_ARCH}.cpp)
add_library(jitprobe::orc ALIAS jitprobe_orc)
target_include_directories(jitprobe_orc PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(jitprobe_orc PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(jitprobe_orc PUBLIC jitprobe PRIVATE jitprobe_orc_names jitprobe_llvm fmt::fmt)
set_target_properties(jitprobe_orc PROPERTIES EXPORT_NAME orc)
jitprobe_hide_internals(jitprobe_orc)
