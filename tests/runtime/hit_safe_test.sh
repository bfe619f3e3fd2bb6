#!/usr/bin/env bash
# hit_safe_test.sh OBJECT... checks what runtime/hit_safe.h promises of these object files.
set -euo pipefail

defined=$("${NM:-nm}" --defined-only --just-symbols "$@")
code=$("${OBJDUMP:-objdump}" --disassemble --no-show-raw-insn "$@")
grep -q lane_for_record <<<"$defined"
grep -q lane_for_record <<<"$code"

if "${NM:-nm}" --undefined-only --just-symbols "$@" |
  grep -vxF -e "$defined" -e _GLOBAL_OFFSET_TABLE_; then
  echo "Hit-safe code needs the symbols above, which are not hit-safe."
  exit 1
fi

# x86-64's names, and then AArch64's.
if grep -E '%([xyz]?mm[0-9]|st\b|k[0-7])|[ {][vz][0-9]+\.|\s[qds][0-9]+,' <<<"$code"; then
  echo "Hit-safe code uses the vector registers above."
  exit 1
fi
