#!/usr/bin/env bash
# Pushes annotated-policy.wasm in Kubewarden's OCI format, and prints its reference by digest.
# registry.sh describes REGISTRY and COSIGN_KEY.
set -euo pipefail
# shellcheck source=scripts/registry.sh
source "$(dirname "$0")/registry.sh"
cd "$(dirname "$0")/.."
prepare_push "$(annotation title)"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
printf '{}' >"$scratch/config.json"
# A fixed date keeps the digest a function of the module alone.
digest=$(oras push --plain-http="$plain_http" --disable-path-validation --format 'go-template={{.digest}}' \
  --annotation org.opencontainers.image.created=1970-01-01T00:00:00Z \
  --config "$scratch/config.json:application/vnd.wasm.config.v1+json" \
  "$repository" annotated-policy.wasm:application/vnd.wasm.content.layer.v1+wasm)
publish "$digest"
