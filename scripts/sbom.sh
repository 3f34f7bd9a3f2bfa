#!/usr/bin/env bash
# Prints an SPDX list of the crates that go into policy.wasm.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Cargo.lock also holds the tools, so syft is shown only the module's part of it.
cargo tree --locked --package owner-references-policy --target wasm32-unknown-unknown \
  --edges normal --prefix none >"$scratch/tree"
awk 'NR == FNR { used["name = \"" $1 "\"" "version = \"" substr($2, 2) "\""]; next }
     $1 != "[[package]]" || ($2 $3) in used { print $0 "\n" }' \
  "$scratch/tree" RS= FS='\n' Cargo.lock >"$scratch/Cargo.lock"
SYFT_CHECK_FOR_APP_UPDATE=false SYFT_FILE_METADATA_SELECTION=none syft scan "dir:$scratch" --quiet --output spdx-json \
  --source-name owner-references-policy --source-version "$(sed -n '1s/^[^ ]* v\([^ ]*\).*/\1/p' "$scratch/tree")"
