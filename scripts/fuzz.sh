# Fuzzing with libFuzzer. The targets are in tests/fuzz/.
# shellcheck shell=bash disable=SC2154

build_fuzzer() {
  # With Clang 19, GCC 12's own std::stable_sort is what uses a deprecated function.
  local flags="-O1 -g1 -D_GLIBCXX_ASSERTIONS -Wno-deprecated-declarations"
  flags+=" -fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow -fno-sanitize-recover=all"
  CC=clang-19 CXX=clang++-19 configure build-fuzz JITPROBE_TESTS=ON JITPROBE_ORC=OFF \
    CMAKE_BUILD_TYPE=Fuzz "CMAKE_CXX_FLAGS=$flags"
  ninja -C build-fuzz -j "$jobs" fuzzer fuzz_seeds >&2
}

# Each target goes on from the corpus of its last run.
fuzz() {
  build_fuzzer
  local known names=("$@") name failed=()
  known=$(build-fuzz/bin/fuzz_seeds build-fuzz/corpus)
  (($# > 0)) || mapfile -t names <<<"$known"
  for name in "${names[@]}"; do
    if ! grep -qxF -- "$name" <<<"$known"; then
      echo "dev: there is no fuzz target '$name'. They are: ${known//$'\n'/ }" >&2
      return 2
    fi
  done
  mkdir -p build-fuzz/findings
  for name in "${names[@]}"; do
    JITPROBE_FUZZ_TARGET=$name build-fuzz/bin/fuzzer "build-fuzz/corpus/$name" \
      -max_total_time="${JITPROBE_FUZZ_SECONDS:-300}" -max_len=8192 -timeout=10 \
      -rss_limit_mb=2048 -malloc_limit_mb=512 -artifact_prefix="build-fuzz/findings/$name-" \
      2>"build-fuzz/$name.log" || failed+=("$name")
    echo "$name: $(grep -E '^SUMMARY|^#[0-9]+.*DONE' "build-fuzz/$name.log")"
  done
  for name in "${failed[@]}"; do
    echo "dev: see build-fuzz/$name.log, and the input in build-fuzz/findings/" >&2
  done
  ((${#failed[@]} == 0))
}
