#!/bin/bash
# xray.sh PROGRAM FOLDER: one sample of XRay's flight recorder.
set -euo pipefail
program=$1 folder=$2

if [[ ! -x $program ]] || ! hash llvm-xray-19 2>/dev/null; then
  echo "it needs clang-19, libclang-rt-19-dev and llvm-19"
  exit 77
fi

cd "$folder"
# In a virtual machine XRay warns that it can't find the CPU's frequency, which we have no use for.
cost=$(XRAY_OPTIONS=xray_logfile_base=./trace. "$program" 2>log) || { cat log >&2; exit 1; }

# A record takes 8 bytes, so the full ring holds about 130,000.
records=$(llvm-xray-19 fdr-dump trace.* | grep -c '^<Function' || true)
((records > 100000)) || { echo "The ring holds only $records records."; exit 1; }
echo "$cost"
