#!/bin/bash
# lttng.sh PROGRAM FOLDER: one sample of LTTng-UST, recording into a 1 MiB ring.
set -euo pipefail
program=$1 folder=$2

skip() { echo "$1"; exit 77; }

# LTTNG_HOME alone is not private: root's daemon ignores it, and every traced program also looks
# for the system's daemon in /run. So all of this runs in namespaces of its own.
if (($$ != 1)); then
  [[ -x $program ]] || skip "liblttng-ust-dev is not installed"
  hash lttng lttng-sessiond babeltrace2 2>/dev/null || skip "it needs lttng-tools and babeltrace2"
  private=(unshare --map-root-user --mount --net --pid --kill-child)
  refusal=$("${private[@]}" true 2>&1) || skip "no namespaces for a private daemon: $refusal"
  exec "${private[@]}" "$0" "$@"
fi
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
export LTTNG_HOME=$folder

lttng-sessiond --daemonize --no-kernel --quiet --group=root --pidfile="$folder/pid"
trap 'kill "$(<"$folder/pid")"' EXIT

control() { lttng --no-sessiond --group=root "$@" >/dev/null; }
control create bench --snapshot --output="$folder/trace"
control enable-channel --userspace --subbuf-size=256k --num-subbuf=4 ring
control enable-event --userspace --channel=ring bench:hit
control start
cost=$("$program")
control snapshot record

last=$(babeltrace2 "$folder/trace" | tail -n 1)
[[ $last == *"{ left = 1, payload = 42 }" ]] || { echo "The last event is missing."; exit 1; }
echo "$cost"
