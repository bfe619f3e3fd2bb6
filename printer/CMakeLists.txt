jitprobe_part(printer SOURCES escape.cpp values.cpp USES jitprobe_definitions fmt::fmt)

if(NOT JITPROBE_ALL)
  return()
endif()

# Apart, so that the library that a JIT links needs no Capstone.
if(NOT EMSCRIPTEN)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(capstone REQUIRED IMPORTED_TARGET capstone)
endif()
jitprobe_part(listing SOURCES disassembler.cpp listing.cpp USES fmt::fmt PkgConfig::capstone)
