#!/usr/bin/env bash
# Pushes annotated-policy.wasm in Kubewarden's OCI format, and prints its reference by digest.
#   REGISTRY    a host, a folder on it, or the whole repository; defaults to the one in metadata.yml
#   COSIGN_KEY  also sign: a key file, a KMS address, or `keyless`
set -euo pipefail
cd "$(dirname "$0")/.."

annotation() { sed -n "s/^  io.kubewarden.policy.$1: //p" metadata.yml; }

name=$(annotation title)
repository=${REGISTRY:-$(annotation ociUrl)}
repository=${repository#registry://}
repository=${repository%/}
tag=v$(annotation version)
if [[ $repository == */* && ${repository##*/} == *:* ]]; then
  tag=${repository##*:}
  repository=${repository%:*}
elif [[ $repository != */"$name" ]]; then
  repository=$repository/$name
fi

plain_http=false
case ${repository%%/*} in
*.example.com)
  echo "error: no registry is set: pass REGISTRY=..., or put yours in metadata.yml" >&2
  exit 1
  ;;
localhost | localhost:* | 127.0.0.1 | 127.0.0.1:*) plain_http=true ;;
esac

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
printf '{}' >"$scratch/config.json"
# A fixed date keeps the digest a function of the module alone.
digest=$(oras push --plain-http=$plain_http --disable-path-validation --format 'go-template={{.digest}}' \
  --annotation org.opencontainers.image.created=1970-01-01T00:00:00Z \
  --config "$scratch/config.json:application/vnd.wasm.config.v1+json" \
  "$repository:$tag" annotated-policy.wasm:application/vnd.wasm.content.layer.v1+wasm)

# Kubewarden verifies signatures in cosign's original format.
sign=(cosign sign --yes --new-bundle-format=false --use-signing-config=false)
case ${COSIGN_KEY:-} in
"") ;;
keyless) "${sign[@]}" "$repository@$digest" >&2 ;;
*) "${sign[@]}" --key "$COSIGN_KEY" --tlog-upload=false "$repository@$digest" >&2 ;;
esac
echo "$repository@$digest"
