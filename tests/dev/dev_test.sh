#!/usr/bin/env bash
# Usage: dev_test.sh CASE
# Runs a copy of ./dev as an ordinary user, on a PATH of basic tools and stand-ins.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cp -r "$checkout"/{dev,scripts} .
mkdir bin js
for program in b2sum bash cat comm dirname env find flock grep ln mkdir nproc realpath rm sed sort \
  touch xargs; do
  ln -s "$(command -v "$program")" bin
done

# stand_in PATH [SCRIPT] makes a program that says how it was called, and then runs SCRIPT.
stand_in() {
  mkdir -p "$(dirname "$1")"
  printf '#!/bin/sh\necho "ran %s $*" >&2\n%s\n' "${1##*/}" "${2:-}" >"$1"
  chmod +x "$1"
}

stand_in_for_a_build() {
  local program
  for program in bin/{c++,ccache,cmake,ctest,esbuild,git,ninja,pkg-config} js/build.sh; do
    stand_in "$program"
  done
  stand_in bin/node 'echo 22'
  # shellcheck disable=SC2016  # its last argument is a folder to make
  stand_in bin/npm 'for last; do :; done; mkdir -p -- "$last"'
}

stand_in_for_apt() {
  [[ -f /usr/share/keyrings/debian-archive-keyring.gpg ]] || exit 77
  stand_in bin/apt-get
  stand_in bin/dpkg-query 'echo installed cmake'
}

# dev STATUS ARG... leaves the messages in `output`.
dev() {
  local as_user=() status=0
  if ((EUID == 0)); then
    chown -hR nobody .
    as_user=(setpriv --reuid=nobody --regid=65534 --clear-groups)
  fi
  "${as_user[@]}" env -i PATH="$work/bin" ./dev "${@:2}" &>output || status=$?
  echo "==== ./dev ${*:2}" && cat output
  ((status == $1))
  lacks 'not found|No such file|unbound variable'
}

says() { grep -qE "$1" output; }
lacks() { ! says "$1"; }

stand_in bin/uname 'echo x86_64'
commands=$(sed -nE 's/^command_(\w+)\(.*/\1/p' dev | grep -vx help)

test_announces_before_sudo() {
  stand_in_for_apt
  stand_in bin/micromamba
  stand_in bin/sudo 'exit 1'
  local command
  for command in $commands; do
    dev 1 "$command"
    grep -B 1 -m 1 '^ran sudo' output | grep -E '^dev: installing with sudo apt-get: \w+'
    says 'As root, run: apt-get install'
    lacks ' cmake|^ran apt-get'
  done
}

test_no_sudo() {
  stand_in_for_apt
  dev 1 demo
  says 'no sudo here. As root, run: apt-get install .* ninja-build'
  lacks '^ran apt-get'
}

test_no_apt_and_no_programs() {
  local command
  for command in $commands; do
    dev 1 "$command"
    says "put these programs on PATH.*: \w+|'$command' needs Debian's apt-get"
  done
}

test_no_apt() {
  stand_in_for_a_build
  dev 0 test
  says 'no apt-get here.* libasmjit-dev'
  says 'Lua or a later AsmJit is skipped'
  says 'skipping the viewer'
  says '^ran ctest --test-dir build '
  says 'skipped the tests under QEMU'
}

test_no_micromamba() {
  stand_in_for_a_build
  stand_in_for_apt
  stand_in bin/sudo
  dev 0 test -R Any
  says 'no micromamba here, so what needs Perfetto'
  says 'skipping the viewer'
  says '^ran ctest'
  [[ $(grep -c '^ran sudo .* install' output) == 1 ]]
  dev 1 package
  says "'package' needs micromamba"
  lacks '^ran sudo'
}

test_missing_library() {
  stand_in_for_a_build
  stand_in bin/cmake 'exit 1'
  dev 1 demo
  says 'scripts/packages.sh lists the libraries'
}

"test_$1"
