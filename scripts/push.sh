#!/usr/bin/env bash
# Pushes annotated-policy.wasm in Kubewarden's OCI format, and prints its reference by digest.
# Then pushes the chart, with the module's address in its values, to the same repository name plus `-chart`.
# registry.sh describes REGISTRY and COSIGN_KEY.
set -euo pipefail
# shellcheck source=scripts/registry.sh
source "$(dirname "$0")/registry.sh"
cd "$(dirname "$0")/.."
name=$(annotation title) version=$(annotation version)
prepare_push "$name"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# upload CONFIG_TYPE FILE:TYPE pushes one layer and config.json. A fixed date keeps the digest a function of those two.
upload() {
  oras push --plain-http="$plain_http" --disable-path-validation --format 'go-template={{.digest}}' \
    --annotation org.opencontainers.image.created=1970-01-01T00:00:00Z \
    --config "$scratch/config.json:$1" "$repository" "$2"
}

cp -R deploy/chart "$scratch/chart"
# An empty tag follows the chart's version, even through `helm upgrade --reuse-values`.
sed -e "/^module:/,/^$/s|^  repository: .*|  repository: \"$repository\"|" \
  -e "/^module:/,/^$/s|^  tag: .*|  tag: \"$([[ $tag == "v$version" ]] || echo "$tag")\"|" \
  deploy/chart/values.yaml >"$scratch/chart/values.yaml"
TZ=UTC find "$scratch/chart" -exec touch -t 200001010000 {} +
helm package "$scratch/chart" --destination "$scratch" >/dev/null

printf '{}' >"$scratch/config.json"
digest=$(upload application/vnd.wasm.config.v1+json annotated-policy.wasm:application/vnd.wasm.content.layer.v1+wasm)
publish "$digest"

cd "$scratch"
repository=$repository-chart tag=$version
printf '{"apiVersion":"v2","name":"%s","version":"%s"}' "$name" "$version" >config.json
digest=$(upload application/vnd.cncf.helm.config.v1+json "$name-$version.tgz:application/vnd.cncf.helm.chart.content.v1.tar+gzip")
publish "$digest" >/dev/null
echo "The chart is oci://$repository, version $version." >&2
