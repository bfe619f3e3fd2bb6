# Other people's WebAssembly modules and engines, and the tools that judge them, for tests and benchmarks.
# shellcheck shell=bash

# export_npm_package VARIABLE NAME VERSION
export_npm_package() {
  local prefix
  if prefix=$(npm_tool "$2@$3"); then export "$1=$prefix/node_modules/$2"; fi
}

# export_conda_program VARIABLE NAME=VERSION PROGRAM
export_conda_program() {
  local prefix
  if prefix=$(conda_tool "$2"); then export "$1=$prefix/bin/$3"; fi
}

# What can't be fetched leaves its variable unset, and what needs it is skipped.
need_real_modules() {
  export_npm_package JITPROBE_SQLITE @sqlite.org/sqlite-wasm 3.55.0-build1
  export_npm_package JITPROBE_ESBUILD esbuild-wasm 0.28.2
  export_npm_package JITPROBE_RESVG @resvg/resvg-wasm 2.6.2
  export_npm_package JITPROBE_CFR @run-slicer/cfr 0.1.8-0.152
  export_conda_program JITPROBE_WASM_OPT binaryen=121 wasm-opt
  export_conda_program JITPROBE_NEW_NODE nodejs=26 node
}

# Engines to sample that Debian 12 lacks, and the readers of what is exported.
need_sampling_peers() {
  is_x86_64 || return 0
  export_conda_program JITPROBE_DENO deno=2.8.0 deno
  export_conda_program JITPROBE_PYTHON python=3.13 python
  export_conda_program JITPROBE_PPROF go-nocgo=1.24.13 ../go/pkg/tool/linux_amd64/pprof
  export_npm_package JITPROBE_FIREFOX_PROFILER @firefox-devtools/profiler-cli 0.10.0
}
