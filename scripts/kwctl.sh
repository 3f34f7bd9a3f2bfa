#!/usr/bin/env bash
# Runs kwctl if it is installed, and otherwise the development host, which takes the same arguments.
set -euo pipefail
if command -v kwctl >/dev/null; then
  exec kwctl "$@"
fi
exec "${CARGO_TARGET_DIR:-$(dirname "$0")/../target}/debug/devhost" "$@"
