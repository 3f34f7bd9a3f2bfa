#!/usr/bin/env bash
# build-wasm.sh PACKAGE OUTPUT [CARGO FLAG...]
# Builds a module whose bytes do not depend on where the checkout or the toolchain lies.
set -euo pipefail
cd "$(dirname "$0")/.."
package=$1 output=$2
shift 2
unset RUSTC_WORKSPACE_WRAPPER

# The folders of the sources must exist before they can be mapped.
cargo fetch --locked --quiet --target wasm32-unknown-unknown
flags=(
  "--remap-path-prefix=$PWD=."
  "--remap-path-prefix=$(rustc --print sysroot)/lib/rustlib/src/rust=/rustc/$(rustc -vV | sed -n 's/^commit-hash: //p')"
)
for sources in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
  flags+=("--remap-path-prefix=$sources=/crates")
done
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}")
export CARGO_ENCODED_RUSTFLAGS

# Skipping JSON takes 7% less fuel at level 2 than at "s". Less inlining than usual keeps the size as it was.
tuning=(-C opt-level=2 -C llvm-args=-inline-threshold=75 -C llvm-args=-inlinehint-threshold=150)

# The crate type is given here: beside `rlib` in Cargo.toml, it would turn link-time optimization off.
cargo rustc --locked --package "$package" --lib --crate-type cdylib \
  --target wasm32-unknown-unknown --profile wasm "$@" -- "${tuning[@]}"

built=${CARGO_TARGET_DIR:-target}/wasm32-unknown-unknown/wasm/${package//-/_}.wasm
mkdir -p "$(dirname "$output")"
cmp -s "$built" "$output" || cp "$built" "$output"
