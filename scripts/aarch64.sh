# The cross-build for AArch64, in build-aarch64/.
# shellcheck shell=bash disable=SC2154  # ./dev and its other scripts set the variables

# The test programs that run under emulation, by their labels.
cross_tests=(buffer cross guard jit probes recorded runtime switching)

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
  need_packages "${build_packages[@]}" "${cross_packages[@]}"
  local sysroot version
  version=$(b2sum -l 32 <<<"${sysroot_packages[*]}")
  sysroot=$(install_tool "debian/arm64-${version%% *}" unpack_sysroot)
  configure "$@" "CMAKE_TOOLCHAIN_FILE=$root/cmake/aarch64.cmake" "JITPROBE_SYSROOT=$sysroot" \
    JITPROBE_TESTS=ON CMAKE_BUILD_TYPE=Emulated
}

# cross_test CTEST_ARG... runs the tests on a processor with SVE, and on one without.
cross_test() {
  local cpu labels
  labels=$(IFS='|' && echo "${cross_tests[*]}")
  for cpu in max,pauth-impdef=on neoverse-n1; do
    echo "dev: AArch64 tests on QEMU's $cpu" >&2
    # The emulator shows this machine's clock sources, and the virtual counter is not among them.
    JITPROBE_CLOCK=counter QEMU_CPU=$cpu \
      run_tests build-aarch64 -L "^($labels|hit_safe|c_api)\$" -E OverFourGigabytes "$@"
  done
}
