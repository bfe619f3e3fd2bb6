# The trace processor as WebAssembly, in build-wasm/, and the tools and libraries that it takes.
# shellcheck shell=bash disable=SC2154  # ./dev sets the variables

# Changes the environment, so call it in a subshell.
use_emscripten() {
  local prefix
  prefix=$(conda_tool emscripten=4.0.9)
  # Emscripten's package brings a Binaryen that is too old for it.
  EM_BINARYEN_ROOT=$(conda_tool binaryen=121)
  emscripten=$prefix/lib/emscripten-4.0.9
  export EM_BINARYEN_ROOT EMSDK_PYTHON=$prefix/bin/python3 EMCC_CORES=$jobs
  # em++ is slow to start, and this spares ccache a second run of it.
  export CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros
  PATH=$emscripten:$PATH
}

# wasm_library PACKAGE builds Debian's source of it, and prints the folder of lib.a and include/.
wasm_library() {
  install_tool "wasm/$1" build_wasm_library "$1"
}

# build_wasm_library PACKAGE FOLDER
build_wasm_library() (
  local source
  source=$(debian_source bookworm "$1") && mkdir -p "$2/include" "$2/objects" &&
    cd "$2/objects" && "compile_$1" "$source" && emar rcs ../lib.a ./*.o && rm -r "$2/objects"
)

wasm_objects() {
  emcc -c -O2 -w -fwasm-exceptions -msimd128 -DNDEBUG "$@"
}

compile_fmtlib() {
  cp -r "$1/include/fmt" ../include && wasm_objects -std=c++20 -I../include "$1/src/format.cc"
}

compile_simdjson() {
  cp "$1/singleheader/simdjson.h" ../include &&
    wasm_objects -std=c++20 "$1/singleheader/simdjson.cpp"
}

compile_zlib() {
  cp "$1"/{zlib,zconf}.h ../include &&
    wasm_objects "$1"/{adler32,crc32,inffast,inflate,inftrees,zutil}.c
}

compile_libzstd() {
  cp "$1"/lib/zstd{,_errors}.h ../include && wasm_objects "$1"/lib/{common,decompress}/*.c
}

compile_capstone() {
  cp -r "$1/include/capstone" ../include &&
    wasm_objects -Os -I../include -DCAPSTONE_{HAS_X86,HAS_ARM64,USE_SYS_DYN_MEM,X86_ATT_DISABLE} \
      "$1"/*.c "$1"/arch/{X86,AArch64}/*.c
}

# SQLite's own build joins its sources into one file, with the host's compiler and Tcl.
compile_sqlite3() {
  PATH=$PATH:${EMSDK_PYTHON%/*}
  "$1/configure" --disable-tcl >/dev/null && make -s sqlite3.c >/dev/null &&
    cp sqlite3.h ../include &&
    wasm_objects -DSQLITE_{THREADSAFE=0,TEMP_STORE=3,DEFAULT_MEMSTATUS=0,ENABLE_MATH_FUNCTIONS} \
      -DSQLITE_{OMIT_LOAD_EXTENSION,OMIT_WAL,LIKE_DOESNT_MATCH_BLOBS} sqlite3.c
}

can_build_webassembly() {
  is_x86_64 && has micromamba && has_debian_archive
}

build_webassembly() (
  if ! can_build_webassembly; then
    say "skipping the viewer, the npm package's TraceProcessor and their tests." \
      "They need micromamba, Debian's apt-get and x86-64."
    exit 0
  fi
  use_emscripten
  local package
  for package in capstone fmtlib libzstd simdjson sqlite3 zlib; do
    wasm_library "$package" >/dev/null
  done
  configure build-wasm "CMAKE_TOOLCHAIN_FILE=$emscripten/cmake/Modules/Platform/Emscripten.cmake" \
    "JITPROBE_WASM_LIBRARIES=$tools_dir/wasm"
  ninja -C build-wasm -j "$jobs" engine instrumenter >&2
)
