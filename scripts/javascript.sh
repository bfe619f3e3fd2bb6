# The npm package in js/, and the tools that its lock file names.
# shellcheck shell=bash

need_npm_modules() {
  has npm || use_conda_node
  if [[ js/package-lock.json -nt js/node_modules/.package-lock.json ]]; then
    say "installing js/node_modules"
    (cd js && npm ci --loglevel=error --no-audit --no-fund --ignore-scripts >&2)
  fi
}

build_npm_package() {
  need_npm_modules
  build_webassembly
  local last=js/dist/jitprobe.js
  if [[ ! -f $last || build-wasm/bin/engine.wasm -nt $last ||
    build-wasm/bin/instrumenter.wasm -nt $last ||
    -n $(find js/src js/viewer js/*.json js/build.sh -newer "$last") ]]; then
    js/build.sh >&2
  fi
}
