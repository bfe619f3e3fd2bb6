#!/usr/bin/env bash
# Usage: cases.sh CASE CHECKOUT BUILD_DIR
# What a user does with packages/ and projects/. install_test.sh gives it a mount namespace.
set -euo pipefail
shopt -s inherit_errexit

checkout=$2
build_dir=$3

export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
export npm_config_cache=$PWD/npm_cache

hide_checkout() {
  local node
  # ./dev may have put Node.js in the checkout.
  node=$(realpath "$(command -v node)")
  if [[ $node == "$checkout"/* ]]; then
    mkdir node && mount --bind "${node%/bin/node}" node
    PATH=$PWD/node/bin:$PATH
  fi
  mount -t tmpfs tmpfs "$build_dir"
  mount -t tmpfs tmpfs "$checkout"
  unset LD_LIBRARY_PATH NODE_PATH
}

# expect_equal EXPECTED ACTUAL
expect_equal() {
  diff -u --label expected --label actual <(echo "$1") <(echo "$2")
}

# expect_none COMMAND... is for a search that must run, and find nothing.
expect_none() {
  local status=0
  "$@" || status=$?
  ((status == 1))
}

# expect_failure PATTERN COMMAND...
expect_failure() {
  if "${@:2}" &>output; then return 1; fi
  tr -s '\n ' ' ' <output | grep "$1"
}

use_prefix() {
  prefix=$PWD/$1
  PATH=$prefix/bin:$PATH
  export CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig
}

use_archive() {
  mkdir "any folder"
  tar -xf packages/*.tar.gz -C "any folder" --strip-components=1 --no-same-owner
  use_prefix "any folder"
}

# use_debs PACKAGE...
use_debs() {
  local package
  for package in "$@"; do dpkg -x packages/"$package"_*.deb root; done
  use_prefix root/usr
}

# column SQL prints a query's values in trace.jpt on one line.
column() {
  jitprobe query trace.jpt "$1" --format csv | tail -n +2 | tr -d '\r' | paste -sd ' '
}

expect_node_marks() {
  jitprobe wasm markers START_BENCHMARK=1 STOP_BENCHMARK=2 START_ROI=3 STOP_ROI=4 -o markers.wasm
  jitprobe record -o trace.jpt -- node -e '
    const bytes = fs.readFileSync("markers.wasm");
    const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes));
    for (const i of [0, 2, 3, 1]) exports["f" + i]();'
  expect_equal "START_BENCHMARK START_ROI STOP_ROI STOP_BENCHMARK" \
    "$(column 'select name from mark order by ts')"
}

expect_orc() {
  jitprobe orc projects/answer.ll --functions answer
  expect_equal answer "$(column 'select name from slice')"
}

expect_viewer() (
  local url file
  coproc server { exec jitprobe view trace.jpt --no-open; }
  # shellcheck disable=SC2064  # the process is known now
  trap "kill $!" EXIT
  read -r -t 60 url <&"${server[0]}"
  for file in index.html viewer.js; do
    curl -fsS --noproxy '*' "${url%/*}/$file" | cmp - "$prefix/share/jitprobe/viewer/$file"
  done
)

need_marks() {
  (($(node -p 'parseInt(process.versions.node)') >= 20)) || exit 77
}

expect_whole_command() {
  expect_orc
  expect_viewer
  need_marks
  expect_node_marks
}

test_archive() {
  use_archive
  grep libfmt "$prefix/README"
  expect_whole_command
}

# Each library that a package's programs load is in it, or in a package that it depends on.
expect_dependencies() {
  local depends library owner
  depends=$(dpkg-deb -f "$1" Depends)
  rm -rf alone && dpkg -x "$1" alone
  for library in $(find alone -type f -exec objdump -p {} + 2>/dev/null |
    awk '$1 == "NEEDED" { print $2 }' | sort -u); do
    [[ $library != libjitprobe* ]] || continue
    owner=$(dpkg -S "*/x86_64-linux-gnu/$library" | sed -n '1s/:.*//p')
    grep -qwF -- "$owner" <<<"$depends" || expect_equal "$owner" "$depends"
  done
}

test_debs() {
  local deb
  for deb in packages/*.deb; do
    expect_dependencies "$deb"
    expect_equal "activate-noawait ldconfig" "$(dpkg-deb -I "$deb" triggers)"
  done
  use_debs libjitprobe0 jitprobe jitprobe-orc
  expect_whole_command
}

test_without_orc() {
  expect_none grep -i llvm <(dpkg-deb -f packages/jitprobe_*.deb Depends)
  expect_none grep -E 'llvm|binaryen|sqlite|capstone' <(dpkg-deb -f packages/libjit*.deb Depends)
  use_debs libjitprobe0 jitprobe
  expect_failure "package jitprobe-orc" jitprobe orc projects/answer.ll
  expect_failure "jitprobe::orc is not installed" cmake -S projects/find_package -B build -G Ninja
  cmake -S projects/find_package -B build -G Ninja -DCOMPONENTS=trace
}

test_contents() {
  local deb
  for deb in packages/*.deb; do dpkg -c "$deb"; done >listing
  tar -tvf packages/*.tar.gz >>listing
  expect_none grep -vE '^(-rw-r--r--|[-d]rwxr-xr-x|lrwxrwxrwx) root/root ' listing

  use_debs libjitprobe0 jitprobe jitprobe-orc
  tar -xf packages/*.tar.gz -C root --no-same-owner
  tar -xf packages/*.tgz -C root --no-same-owner
  grep -q asmjit root/usr/share/doc/libjitprobe0/copyright
  expect_none grep -rlF -e "$checkout/" -e "$build_dir/" root
  # The WebAssembly is in base64.
  grep -rhoE 'AGFzbQE[A-Za-z0-9+/]{1000}[A-Za-z0-9+/=]*' root/package | base64 -d >engine.wasm
  expect_none grep -aoE "($checkout|/fmtlib)/[[:print:]]*" engine.wasm
  expect_none grep -E ' \.(symtab|debug_)' <(find root -type f -exec readelf -SW {} + 2>/dev/null)
}

# exports FILE prints names, without parameters and versions.
exports() {
  nm -DC --defined-only --format=just-symbols "$prefix/lib/$1" |
    sed -E 's/^(typeinfo( name)?|vtable) for //; s/\[abi:\w+\]//g; s/[(@].*//; /^JITPROBE_/d' |
    sort -u
}

# undeclared FILE prints the exports that are not ours, or that no installed header declares.
undeclared() {
  local names name
  names=$(exports "$1")
  for name in $names; do
    [[ $name == jitprobe[:_]* ]] &&
      grep -rqE "^[^/]*(\b|~)${name##*[:~]}\(|class JITPROBE_API ${name##*:} " "$prefix/include" ||
      echo "$name"
  done | LC_ALL=C sort | xargs
}

test_exports() {
  use_archive
  local stand_ins=(_Fork __longjmp_chk __sysv_signal bsd_signal longjmp pthread_sigmask setcontext
    sigaction sigblock sighold sigignore siglongjmp signal sigprocmask sigrelse sigset sigsetmask
    ssignal swapcontext sysv_signal)
  expect_equal "${stand_ins[*]}" \
    "$(undeclared libjitprobe.so | sed -E 's/__jit_debug_(descriptor|register_code) //g')"
  exports libjitprobe.so >names
  expect_none grep -P '::(?!Exception$)' names
  # All of it is static, of which dlopen has little to give.
  expect_equal 0x000020 "$(readelf -lW "$prefix/lib/libjitprobe.so" | awk '$1 == "TLS" { print $6 }')"
  local library
  for library in libjitprobe_{orc,trace_processor,wasm}.so jitprobe/chromium/libXNVCtrl.so.0; do
    undeclared "$library" >names
    expect_none grep . names
  done
  expect_equal napi_register_module_v1 "$(undeclared jitprobe/node_agent.node)"
  expect_equal jitprobe_start_in_chromium "$(undeclared jitprobe/chromium_agent.so)"
}

test_find_package() {
  use_archive
  cmake -S projects/find_package -B build -G Ninja
  cmake --build build -j 1
  expect_equal $'probe ran\nresult 42' "$(build/probes 2>&1)"
  expect_equal "marker 16" "$(build/wasm)"
  expect_equal "probe in IR" "$(build/orc 2>&1)"
  expect_equal "answer 42" "$(build/trace)"
}

# compile_c ARG... adds the flags of pkg-config, which quotes them as a shell does.
compile_c() {
  pkg-config --cflags --libs jitprobe |
    xargs cc -std=c99 -Wall -Wextra -Wpedantic -Werror "$@" -Wl,-rpath,"$prefix/lib"
}

expected_values="123456789 unreadable"
values() {
  jitprobe print trace.jpt | grep -oE '123456789|unreadable' | uniq | xargs
}

test_pkg_config() {
  use_debs libjitprobe0 jitprobe jitprobe-orc
  pkg-config --print-errors --exists jitprobe-{orc,trace-processor,wasm}
  compile_c projects/jit.c projects/main.c -o program
  jitprobe record -o trace.jpt -- ./program
  expect_equal "$expected_values" "$(values)"
}

test_dlopen() {
  use_archive
  compile_c -shared -fPIC projects/jit.c -o jit.so
  cc projects/host.c -o host
  expect_equal "the host caught its own fault" "$(jitprobe record -o trace.jpt -- ./host)"
  expect_equal "$expected_values $expected_values" "$(values)"
}

test_fetch_content() {
  cmake -S projects/fetch_content -B build -G Ninja -DURL="file://$PWD/repository"
  expect_none grep -iE '^\w*(binaryen|capstone|esbuild|gtest|llvm|simdjson|sqlite)' \
    build/CMakeCache.txt
  grep -x 'CMAKE_BUILD_TYPE:STRING=' build/CMakeCache.txt
  [[ ! -e build/compile_commands.json ]]
  ninja -C build -t commands program | grep -- '-c .*projects/jit.c' >own_command
  expect_none grep -oE ' -(W|O|f|g|std|D)\S*' own_command

  cmake --build build -j 2
  expect_equal "libjitprobe.so" "$(find build -name '*.so' -printf '%f\n')"
  build/program
}

test_npm() {
  use_archive
  echo {} >package.json
  npm install --offline --no-audit --no-fund ./packages/*.tgz
  expect_equal jitprobe "$(ls node_modules)"
  grep "MIT License" node_modules/jitprobe/LICENSE
  # shellcheck disable=SC2016  # the backticks are Markdown's
  awk '/^```/ { file = /js$/ ? "readme" ++n ".mjs" : ""; next } file { print >file }' \
    node_modules/jitprobe/README.md
  jitprobe record -o trace.jpt -- node readme1.mjs
  expect_equal parse "$(column 'select name from slice')"
  node readme2.mjs | grep "'parse'"
  expect_equal "parse" "$(node projects/query.cjs)"
}

hide_checkout
"test_$1"
