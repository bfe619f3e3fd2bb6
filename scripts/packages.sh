# The Debian 12 packages that ./dev installs, by purpose.
# shellcheck shell=bash disable=SC2034

is_x86_64() { [[ $(uname -m) == x86_64 ]]; }

# The libraries, the command and the examples. `./dev demo` waits for these, so keep them few.
build_packages=(
  binaryen
  ccache
  cmake
  esbuild
  g++
  libasmjit-dev
  libcapstone-dev
  libcli11-dev
  libcpp-httplib-dev
  libdw-dev
  libfmt-dev
  libprotozero-dev
  libsimdjson-dev
  libsqlite3-dev
  libxxhash-dev
  libzstd-dev
  ninja-build
  pkgconf
  zlib1g-dev
)

# Only where there is no Node.js, however installed. See also need_node.
node_packages=()
command -v node >/dev/null || node_packages=(nodejs)

# Debian's npm is hundreds of packages, so that of conda-forge's Node.js is preferred.
npm_packages=()
command -v npm >/dev/null || { command -v micromamba >/dev/null && is_x86_64; } || npm_packages=(npm)

# For the optional library jitprobe::orc.
orc_packages=(
  llvm-19-dev
)

# To unpack and prepare the libraries of the WebAssembly build.
wasm_packages=(
  bzip2
  make
)

# To make the .deb packages.
deb_packages=(
  dpkg-dev
)

# To compile the tests.
test_build_packages=(
  "${orc_packages[@]}"
  libgmock-dev
  libgtest-dev
)
if is_x86_64; then test_build_packages+=(libxbyak-dev); fi

# The programs that tests run.
test_run_packages=(
  "${deb_packages[@]}"
  "${node_packages[@]}"
  curl
  chromium
  clang-19
  erlang-base
  gdb
  git
  libclang-rt-19-dev
  libdevel-nytprof-perl  # has flamegraph.pl
  libjavascriptcoregtk-4.0-bin
  linux-perf
  llvm-19
  luajit
  openjdk-17-jdk-headless
  pcre2-utils
  wabt
  zstd
)

# To compile for AArch64, and to run the result.
cross_packages=(
  g++-aarch64-linux-gnu
  qemu-user
)

# For arm64. These are unpacked in the tools' folder, without what they depend on.
sysroot_packages=(
  binaryen
  libasmjit-dev
  libbrotli-dev libbrotli1
  libbz2-1.0
  libcapstone-dev libcapstone4
  libcli11-dev
  libcpp-httplib-dev libcpp-httplib0.11
  libdw-dev libdw1 libelf-dev libelf1
  libfmt-dev libfmt9
  libgmock-dev
  libgtest-dev
  liblzma-dev liblzma5
  libprotozero-dev
  libsimdjson-dev libsimdjson14
  libsqlite3-dev libsqlite3-0
  libssl-dev libssl3
  libxxhash-dev
  libzstd-dev libzstd1
  zlib1g-dev zlib1g
)

# To compile the benchmarks, with those of the tools that jitprobe is compared with.
bench_build_packages=(
  "${orc_packages[@]}"
  clang-19
  libbenchmark-dev
  libclang-rt-19-dev
  liblttng-ust-dev
)

# The programs that benchmarks run.
bench_run_packages=(
  "${node_packages[@]}"
  babeltrace2
  chromium
  gdb
  libjavascriptcoregtk-4.0-bin
  linux-perf
  llvm-19
  lttng-tools
  time
  wabt
)

fuzz_packages=(
  clang-19
  libclang-rt-19-dev
  llvm-19  # names the functions in a report
)

format_packages=(
  clang-format-19
  git
)

lint_packages=(
  clang-tidy-22
  clang-tools-22
  jq
  shellcheck
)

# Without apt-get, a command that needs one of these packages stops unless its program is there.
declare -A program_of=(
  [ccache]=ccache
  [clang-format-19]=clang-format-19
  [clang-tidy-22]=clang-tidy-22
  [clang-tools-22]=clang-scan-deps-22
  [cmake]=cmake
  [esbuild]=esbuild
  [g++]=${CXX:-c++}
  [git]=git
  [jq]=jq
  [ninja-build]=ninja
  [nodejs]=node
  [npm]=npm
  [pkgconf]=pkg-config
  [shellcheck]=shellcheck
)
