#!/usr/bin/env bash
# Usage: install_test.sh CASE BUILD_DIR LIBDIR
# Installs the build into a new prefix, moves that, and uses it as a user would.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
build_dir=$2
libdir=$3

work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
cd "$work"
cmake --install "$build_dir" --prefix "$work/installed"
prefix=$work/moved
mv installed "$prefix"

# expect_equal EXPECTED ACTUAL
expect_equal() {
  diff -u --label expected --label actual <(echo "$1") <(echo "$2")
}

# The build folder still exists, so a program that wrongly loads from there would run too.
expect_installed_libraries() {
  expect_equal "$prefix/$libdir" \
    "$(ldd "$1" | awk '/libjitprobe/ { print $3 }' | xargs realpath | xargs dirname | sort -u)"
}

expect_working_consumer() {
  expect_installed_libraries "$1"
  expect_equal $'probe ran\nresult 42, marker 16' "$("$1" 2>&1)"
}

test_find_package() {
  cmake -S "$here/consumer" -B consumer -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
  cmake --build consumer
  expect_working_consumer consumer/consumer
}

test_pkg_config() {
  export PKG_CONFIG_PATH=$prefix/$libdir/pkgconfig
  local answer flags
  answer=$(pkg-config --cflags --libs jitprobe jitprobe-wasm)
  read -ra flags <<<"$answer"
  "$CXX" -std=c++20 -DASMJIT_STATIC "$here/consumer/main.cpp" "${flags[@]}" -lasmjit \
    -Wl,-rpath,"$(pkg-config --variable=libdir jitprobe)" -o consumer
  expect_working_consumer ./consumer
}

# The installed command finds its libraries and its agent for Node.js.
test_node_marks() {
  command -v node || exit 77
  PATH=$prefix/bin:$PATH
  expect_installed_libraries "$prefix/bin/jitprobe"
  expect_installed_libraries "$prefix/lib/jitprobe/node_agent.node"
  jitprobe wasm markers START_BENCHMARK=1 STOP_BENCHMARK=2 START_ROI=3 STOP_ROI=4 -o markers.wasm
  jitprobe record -o trace.jpt -- node -e '
    const bytes = fs.readFileSync("markers.wasm");
    const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes));
    for (const i of [0, 2, 3, 1]) exports["f" + i]();'
  expect_equal "START_BENCHMARK START_ROI STOP_ROI STOP_BENCHMARK" \
    "$(jitprobe print trace.jpt | grep -oE '(START|STOP)_[A-Z]+' | xargs)"
}

"test_$1"
