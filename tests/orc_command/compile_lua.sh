#!/usr/bin/env bash
# Usage: compile_lua.sh LUA_SOURCE_DIR CLANG_ARG...
# Compiles Lua's interpreter as one module. Exits with 77 if the source or the compiler is missing.
set -euo pipefail

if [[ ! -e $1/lua.c ]] || ! command -v clang-19 >/dev/null; then
  echo "clang-19 or Lua's source is missing; ./dev fetches both"
  exit 77
fi
cd "$1"

# By default Lua's calls depend on the time and on addresses, and so differ from run to run.
repeatable=('-Dluai_makeseed(state)=0' '-Dl_randomizePivot()=0' -DSTRCACHE_N=1 -DSTRCACHE_M=1)
# The headers read these, and are read only once.
as_one_file=(-DLUA_CORE -DLUA_LIB -Dltable_c -Dlvm_c)

for file in *.c; do
  [[ $file == luac.c ]] || echo "#include \"$file\""
done | clang-19 -w -DLUA_USE_POSIX "${repeatable[@]}" "${as_one_file[@]}" -x c - "${@:2}"
