#!/usr/bin/env bash
# test-needs.sh [NEXTEST ARGUMENT...]
# Prints the Make targets that the selected tests need.
set -euo pipefail

# Each line is a test binary and the name of one of its tests.
selected=$(cargo nextest list --message-format oneline "$@")

needs() {
  if grep -qE "$2" <<<"$selected"; then echo "$1"; fi
}

needs cluster-tools '^system-tests::|::(cli|real_rbac) '
needs release-tools '::(manual|packaging) '
needs 'test-binaries annotated-policy.wasm' '^system-tests::|::cli check::'
needs npm-package '::javascript '
needs test-image '::(engines|manual) '
