#!/usr/bin/env bash
# Logs oras and cosign in to the registry that metadata.yml names, for the release workflow.
# REGISTRY_USER and REGISTRY_PASSWORD are that registry's own. GITHUB_TOKEN can write to the repository,
# so it goes to GitHub's registry alone.
set -euo pipefail

host=$(sed -n 's|^  io.kubewarden.policy.ociUrl: \([^/]*\).*|\1|p' metadata.yml)
if [[ -n ${REGISTRY_USER:-} && -n ${REGISTRY_PASSWORD:-} ]]; then
  user=$REGISTRY_USER password=$REGISTRY_PASSWORD
elif [[ $host == ghcr.io ]]; then
  user=$GITHUB_ACTOR password=${REGISTRY_PASSWORD:-$GITHUB_TOKEN}
else
  echo "error: set the secrets REGISTRY_USER and REGISTRY_PASSWORD for $host" >&2
  exit 1
fi
oras login "$host" --username "$user" --password-stdin <<<"$password"
