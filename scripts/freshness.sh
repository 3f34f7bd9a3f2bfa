#!/usr/bin/env bash
# freshness.sh record|check
# Notes what the built modules were made from, so that no test passes on a stale one.
set -euo pipefail
cd "$(dirname "$0")/.."
note=${CARGO_TARGET_DIR:-target}/module-sources

checksums() {
  find src -name '*.rs' -print0 | LC_ALL=C sort -z | xargs -0 cksum
  cksum Cargo.toml Cargo.lock metadata.yml docs/settings.md policy.wasm annotated-policy.wasm
}

if [[ $1 == record ]]; then
  checksums >"$note"
elif ! checksums | cmp -s - "$note"; then
  echo "error: the built module is missing or stale: run 'make annotated-policy.wasm'" >&2
  exit 1
fi
