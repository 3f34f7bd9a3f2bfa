#!/usr/bin/env bash
# image.sh build|push
# Builds the image of the provider and the keeper as an OCI layout in dist/image, with no container daemon, or pushes it.
# PROFILE is Cargo's, and defaults to release. registry.sh describes REGISTRY and COSIGN_KEY.
set -euo pipefail
# shellcheck source=scripts/registry.sh
source "$(dirname "$0")/registry.sh"
cd "$(dirname "$0")/.."
name=owner-references-provider layout=dist/image:latest

if [[ $1 == push ]]; then
  prepare_push $name
  digest=$(oras resolve --oci-layout $layout)
  oras copy --from-oci-layout --to-plain-http="$plain_http" $layout "$repository@$digest" >/dev/null
  publish "$digest"
  exit
fi

case $(uname -sm) in
"Linux x86_64") architecture=amd64 ;;
"Linux aarch64") architecture=arm64 ;;
*) give_up "the image holds a binary for this machine, so build it on Linux, for x86_64 or aarch64" ;;
esac

# Linked statically, the two binaries are the whole image.
profile=${PROFILE:-release}
# A release gets only the features that it uses. The tests' image reuses what the workspace has built.
selection=("--package=$name" --package=ownerrefs)
[[ $profile != dev ]] || selection=(--workspace)
RUSTC_WORKSPACE_WRAPPER=$PWD/scripts/link-statically.sh cargo build --locked "${selection[@]}" --bin $name --bin ownerrefs --profile "$profile"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tar --create --file "$scratch/layer.tar" --directory "${CARGO_TARGET_DIR:-target}/${profile/#dev/debug}" \
  --owner=0 --group=0 --numeric-owner --mode=0555 --mtime=@0 $name ownerrefs
jq --null-input --compact-output --arg architecture $architecture --arg name $name \
  --arg layer "$(sha256sum <"$scratch/layer.tar" | cut -d' ' -f1)" '{
    $architecture, os: "linux",
    config: {User: "65532:65532", Entrypoint: ["/\($name)"]},
    rootfs: {type: "layers", diff_ids: ["sha256:\($layer)"]}
  }' >"$scratch/config.json"
gzip --no-name "-$([[ $profile == dev ]] && echo 1 || echo 6)" "$scratch/layer.tar"

rm -rf dist/image
mkdir -p dist
target=$PWD/$layout version=$(annotation version)
cd "$scratch"
oras push --oci-layout --annotation org.opencontainers.image.created=1970-01-01T00:00:00Z \
  --annotation "org.opencontainers.image.version=$version" \
  --config config.json:application/vnd.oci.image.config.v1+json \
  "$target" layer.tar.gz:application/vnd.oci.image.layer.v1.tar+gzip >/dev/null
echo "built $layout"
