# For find_package(jitprobe). Each library has a file of its own, since not all may be installed.
include("${CMAKE_CURRENT_LIST_DIR}/jitprobe.cmake")
foreach(jitprobe_library IN ITEMS orc trace_processor wasm)
  include("${CMAKE_CURRENT_LIST_DIR}/jitprobe_${jitprobe_library}.cmake" OPTIONAL)
endforeach()

foreach(jitprobe_library IN LISTS jitprobe_FIND_COMPONENTS)
  if(TARGET jitprobe::${jitprobe_library})
    set(jitprobe_${jitprobe_library}_FOUND TRUE)
  elseif(jitprobe_FIND_REQUIRED_${jitprobe_library})
    set(jitprobe_FOUND FALSE)
    set(jitprobe_NOT_FOUND_MESSAGE "jitprobe::${jitprobe_library} is not installed. The components \
are trace, wasm and orc, which is in the Debian package jitprobe-orc.")
  endif()
endforeach()
