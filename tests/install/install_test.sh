#!/usr/bin/env bash
# Usage: install_test.sh CASE BUILD_DIR
# Runs a case of cases.sh in an empty folder, in a mount namespace where the checkout and the build
# are empty too. It leaves the system as it is.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
checkout=$(realpath "$here/../..")
case=$1
build_dir=$(realpath "$2")

skip() {
  echo "skipped: $1"
  exit 77
}

work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
cd "$work"

# These two test the packing itself, and so run in sight of the checkout.
test_packing() {
  rm -rf "$build_dir/packages"
  command -v dpkg-shlibdeps || skip "there is no dpkg-dev"
  [[ -e $checkout/build-wasm/bin/engine.wasm ]] || skip "the viewer is not built"
  [[ -e $build_dir/lib/libjitprobe_orc.so ]] || skip "jitprobe::orc is not built"
  umask 077
  "$checkout/scripts/package" "$build_dir"
}

test_missing_part() {
  mkdir -p lib/jitprobe packages
  cp "$build_dir/CMakeCache.txt" .
  touch lib/jitprobe/{chromium_agent.so,code_agent.so,jvm_agent.so,loader_agent.so,node_agent.node,orc_runner} packages/stale.deb
  if "$checkout/scripts/package" . 2>message; then exit 1; fi
  grep "has no share/jitprobe/viewer" message
  [[ ! -e packages ]]
}

# The checkout's files as they are now, committed or not.
make_repository() {
  git -C "$checkout" rev-parse || skip "this is no git checkout"
  git init -q -b main repository
  git -C "$checkout" ls-files -z --cached --others --exclude-standard --deduplicate |
    tar -c -C "$checkout" --ignore-failed-read --null -T - | tar -x -C repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email= -c commit.gpgSign=false commit -qm Copy
}

if declare -F "test_$case" >/dev/null; then
  "test_$case"
  exit
fi

unshare --map-root-user --mount mount -t tmpfs tmpfs "$checkout" ||
  skip "there are no mount namespaces here"
if [[ $case == fetch_content ]]; then
  make_repository
else
  cp -r "$build_dir/packages" . || skip "there are no packages"
fi
cp -r "$here"/{cases.sh,projects} .
unshare --map-root-user --mount bash cases.sh "$case" "$checkout" "$build_dir"
