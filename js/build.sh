#!/usr/bin/env bash
# Builds the package into dist/, after `npm ci`.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/node_modules/.bin:$PATH

bundle() {
  esbuild --bundle --target=es2020 --log-level=warning '--external:#*' "$@"
}

rm -rf dist
# With splitting, what index.ts reaches only through import() is loaded only then.
bundle src/index.ts --format=esm --splitting --outdir=dist/esm
bundle src/index.ts --format=cjs --platform=node --outdir=dist/cjs

# The trace processor's worker is one text, with the WebAssembly in it, so it needs no URL.
engine=$(realpath -m ../build-wasm/bin)
if [[ -f $engine/engine.wasm ]]; then
  bundle src/trace_processor/worker.ts --format=iife --global-name=worker --minify \
    --alias:jitprobe-engine="$engine" --loader:.wasm=binary --outfile=dist/worker.txt
else
  echo 'throw new Error("the trace processor is not built; run ./dev build, with micromamba");' \
    >dist/worker.txt
fi
bundle src/trace_processor/start_{node,browser}.ts --format=esm --splitting '--external:node:*' \
  --alias:jitprobe-worker=./dist/worker.txt --outdir=dist/worker
rm dist/worker.txt

if [[ -f $engine/instrumenter.wasm ]]; then
  bundle src/instrumenter/start.ts --format=esm --minify --alias:jitprobe-engine="$engine" \
    --loader:.wasm=binary --outfile=dist/worker/instrumenter.js
else
  echo 'throw new Error("the instrumenter is not built; run ./dev build, with micromamba");' \
    >dist/worker/instrumenter.js
fi

# TypeScript takes declarations to be of the same kind of module as the code beside them.
tsc --project tsconfig.types.json
(cd dist/esm && find . -name '*.d.ts' -exec cp --parents -t ../cjs {} +)
cat >dist/cjs/package.json <<'END'
{
  "type": "commonjs",
  "imports": { "#instrumenter": "./instrumenter.mjs", "#start_worker": "./start_worker.mjs" }
}
END
echo 'export * from "../worker/instrumenter.js";' >dist/cjs/instrumenter.mjs
echo 'export * from "../worker/start_node.js";' >dist/cjs/start_worker.mjs

if [[ -f $engine/engine.wasm ]]; then vite build viewer; fi

# Last, since ./dev takes this file's age for that of the whole build.
bundle src/script.ts --format=iife --outfile=dist/jitprobe.js
