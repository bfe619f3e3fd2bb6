# The toolchain file of `./dev cross`: Debian's cross compiler, and qemu-user to run what it builds.
# JITPROBE_SYSROOT holds Debian's arm64 packages, but for the C and C++ libraries: those come with
# the compiler.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES JITPROBE_SYSROOT)
set(CMAKE_FIND_ROOT_PATH ${JITPROBE_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(sysroot_libraries ${JITPROBE_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${JITPROBE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${sysroot_libraries}/pkgconfig)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${JITPROBE_SYSROOT}/usr/include)
# The older kind of run path also serves the libraries' own dependencies.
set(CMAKE_EXE_LINKER_FLAGS_INIT
  "-L${sysroot_libraries} -Wl,-rpath,${sysroot_libraries},--disable-new-dtags")
set(CMAKE_SHARED_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})
