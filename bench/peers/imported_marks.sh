#!/bin/bash
# imported_marks.sh IN OUT turns each mark of a module that was instrumented as calls into a direct
# call of the import `peer.mark`, with the mark's number. Its guard stays, and is always passed.
set -euo pipefail
# shellcheck disable=SC2016  # these are names in the text format
wasm2wat --generate-names --enable-exceptions --enable-threads "$1" |
  sed -e '1a (import "peer" "mark" (func $peer.mark (param i32)))' \
    -e 's/call_indirect \$jitprobe\.marks (type [^)]*)/call $peer.mark/' |
  wat2wasm --enable-exceptions --enable-threads - -o "$2"
