#!/usr/bin/env bash
# Builds the npm package and the playground into dist/.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}

[[ js/node_modules/.package-lock.json -nt js/package-lock.json ]] || npm --prefix js ci --ignore-scripts
scripts/build-wasm.sh owner-references-policy-js "$target/js/binding.wasm"
cargo build --locked --workspace --bin bindgen
"$target/debug/bindgen" "$target/js/binding.wasm" js/package/generated
npm --prefix js run --silent build

rm -rf dist/*.tgz dist/playground
mkdir -p dist/playground/{package,playground/dist}
cp js/playground/{index.html,style.css} dist/playground
cp js/playground/dist/{main,dom,drafts,editor,examples,view}.js dist/playground/playground/dist
cp -R js/package/{dist,generated} dist/playground/package

# The version comes from Cargo.toml, so it is added to a copy.
staged=$(mktemp -d)
trap 'rm -rf "$staged"' EXIT
cp -R js/package/{package.json,dist,generated} LICENSE "$staged"
cp docs/javascript.md "$staged/README.md"
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
(cd "$staged" && npm pkg set "version=$version" && npm pack --silent --pack-destination "$OLDPWD/dist")
