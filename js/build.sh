#!/usr/bin/env bash
# Builds the package into dist/, after `npm ci`.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/node_modules/.bin:$PATH

bundle() {
  esbuild --bundle --target=es2020 --log-level=warning "$@"
}

rm -rf dist
# With splitting, what index.ts reaches only through import() is loaded only then.
bundle src/index.ts --format=esm --splitting --outdir=dist/esm
bundle src/index.ts --format=cjs --platform=node --outdir=dist/cjs

# TypeScript takes declarations to be of the same kind of module as the code beside them.
tsc --project tsconfig.types.json
(cd dist/esm && find . -name '*.d.ts' -exec cp --parents -t ../cjs {} +)
echo '{ "type": "commonjs" }' >dist/cjs/package.json
cp ../LICENSE dist/

# Last, since ./dev takes this file's age for that of the whole build.
bundle src/script.ts --format=iife --outfile=dist/jitprobe.js
