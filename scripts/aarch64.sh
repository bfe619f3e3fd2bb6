# The cross-build for AArch64, in build-aarch64/.
# shellcheck shell=bash disable=SC2154  # ./dev and its other scripts set the variables

# The test programs that run under emulation, by their labels.
cross_tests=(announce buffer cross emitters examples guard jit manual probes recorded runtime switching)
# Those that run again with larger pages. Between them, they make each kind of mapping.
page_tests='PageSize|RecordOnly|FollowsExec|ThreeGenerations|KeepsExactly|FollowOneAnother'
page_tests+='|EachSideOfAFork|CannotBeRead|HandlersChain|TinyStack'
# One is too slow. The other forbids files, and under QEMU the stubs' memory is one.
unemulated_tests='OverFourGigabytes|OutlivesAStderr'

can_cross() {
  is_x86_64 && has_debian_archive
}

# unpack_sysroot FOLDER
unpack_sysroot() {
  local package libraries=lib/aarch64-linux-gnu
  architecture=arm64 private_apt deb bookworm "$1/apt" download "${sysroot_packages[@]}" || return
  for package in "$1"/apt/*.deb; do dpkg -x "$package" "$1" || return; done
  cp -r "$1/usr/include/aarch64-linux-gnu/." "$1/usr/include" || return
  # zlib lies in /lib, and its link there is absolute.
  mv "$1/$libraries"/* "$1/usr/$libraries" && ln -sf libz.so.1 "$1/usr/$libraries/libz.so" &&
    rm -r "$1/apt"
}

# configure_cross DIR NAME=VALUE...
configure_cross() {
  local sysroot version
  version=$(b2sum -l 32 <<<"${sysroot_packages[*]}")
  sysroot=$(install_tool "debian/arm64-${version%% *}" unpack_sysroot)
  configure "$@" "CMAKE_TOOLCHAIN_FILE=$root/cmake/aarch64.cmake" "JITPROBE_SYSROOT=$sysroot" \
    JITPROBE_TESTS=ON CMAKE_BUILD_TYPE=Emulated
}

# emulate CPU CTEST_ARG...
emulate() {
  local labels
  labels=$(IFS='|' && echo "${cross_tests[*]}")
  say "AArch64 tests on QEMU's $1, with pages of ${QEMU_PAGESIZE:-4096} bytes"
  # The emulator shows this machine's clock sources, and the virtual counter is not among them.
  JITPROBE_CLOCK=counter QEMU_CPU=$1 \
    run_tests build-aarch64 -L "^($labels|hit_safe|c_api)\$" -E "$unemulated_tests" "${@:2}"
}

# emulate_pages SIZE
emulate_pages() {
  local logs=$root/build-aarch64/system-calls
  rm -rf "$logs" && mkdir "$logs"
  QEMU_PAGESIZE=$1 QEMU_LOG=trace:guest_user_syscall QEMU_LOG_FILENAME=$logs/%d \
    emulate neoverse-n1 -R "$page_tests"
  tests/cross/check_alignment "$1" "$logs"/*
  rm -r "$logs"
}

# cross_test CTEST_ARG... runs the tests on a processor with SVE, and on one without. With no
# argument, it goes on to larger pages.
cross_test() {
  emulate max,pauth-impdef=on "$@"
  emulate neoverse-n1 "$@"
  (($# == 0)) || return 0
  emulate_pages 16384
  emulate_pages 65536
}
