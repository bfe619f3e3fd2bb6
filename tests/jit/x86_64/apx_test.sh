#!/bin/bash
# apx_test.sh LIBRARY: few machines have APX, so LLVM reads what the callback's trampoline would do.
set -euo pipefail
command -v llvm-objdump-19 >/dev/null || exit 77
code=$(llvm-objdump-19 --disassemble-symbols=jitprobe_enter_callback --no-print-imm-hex "$1")
for id in {16..31}; do
  grep -qF "%r$id, $((8 * id))(%rsp)" <<<"$code"
  grep -qF "$((8 * id))(%rsp), %r$id" <<<"$code"
done
