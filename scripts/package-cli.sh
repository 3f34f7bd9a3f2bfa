#!/usr/bin/env bash
# package-cli.sh BINARIES OUTPUT REPOSITORY
# Packs the command line for a release: an archive for each platform, checksums.txt and krew's ownerrefs.yaml.
#   BINARIES    holds a folder for each platform, such as linux_amd64, with ownerrefs and kubectl-ownerrefs
#   OUTPUT      a folder that is new or empty
#   REPOSITORY  the address of the GitHub repository whose release will hold the archives
set -euo pipefail
shopt -s nullglob
export LC_ALL=C TZ=UTC

give_up() {
  echo "error: $1" >&2
  exit 1
}

[[ $# -eq 3 ]] || give_up "usage: package-cli.sh BINARIES OUTPUT REPOSITORY"
binaries=$1 output=$2 repository=${3%/}
checkout=$(dirname "$0")/..
version=v$(sed -n 's/^version = "\(.*\)"/\1/p' "$checkout/Cargo.toml")
[[ $repository =~ ^https?://[[:alnum:]._:/-]+$ ]] ||
  give_up "$repository is not an address such as https://github.com/OWNER/REPOSITORY"
[[ ! -e $output || (-d $output && -z $(ls -A -- "$output")) ]] || give_up "$output is not an empty folder"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
release=$scratch/release
mkdir "$release"

cat >"$release/ownerrefs.yaml" <<YAML
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: ownerrefs
spec:
  version: $version
  homepage: "$repository"
  shortDescription: Check owner references and explain stuck deletions
  description: |
    Finds the RBAC permissions that an operator lacks for the owner references
    that it sets, and shows what holds up a deletion. It reads manifests or a
    cluster, and changes nothing.
  platforms:
YAML

# pack FOLDER: adds one platform's archive, its checksum, and its entry in the manifest.
pack() {
  local platform exe="" archive program
  platform=$(basename -- "$1")
  [[ $platform =~ ^(linux|darwin|windows)_(amd64|arm64)$ ]] ||
    give_up "$1 is not named after a platform: linux, darwin or windows, then _amd64 or _arm64"
  local os=${BASH_REMATCH[1]} arch=${BASH_REMATCH[2]} staged=$scratch/$platform
  [[ $os != windows ]] || exe=.exe

  # Fixed modes, owners and dates make an archive a function of the binaries alone.
  # The modes also matter because a workflow's artifacts lose theirs.
  mkdir "$staged"
  install -m 644 "$checkout/LICENSE" "$staged"
  for program in {ownerrefs,kubectl-ownerrefs}$exe; do
    [[ -s $1/$program ]] || give_up "$1/$program is missing or empty"
    install -m 755 -- "$1/$program" "$staged"
  done
  touch -t 198001010000 "$staged"/*
  if [[ $os == windows ]]; then
    archive=ownerrefs_$platform.zip
    zip --quiet --junk-paths -X "$release/$archive" "$staged"/*
  else
    archive=ownerrefs_$platform.tar.gz
    (cd "$staged" && tar --create --owner=0 --group=0 --numeric-owner -- *) | gzip --no-name >"$release/$archive"
  fi

  local checksum
  checksum=$(sha256sum <"$release/$archive" | cut -d' ' -f1)
  echo "$checksum  $archive" >>"$release/checksums.txt"
  cat >>"$release/ownerrefs.yaml" <<YAML
    - selector:
        matchLabels: {os: $os, arch: $arch}
      uri: "$repository/releases/download/$version/$archive"
      sha256: "$checksum"
      files:
        - {from: kubectl-ownerrefs$exe, to: .}
        - {from: LICENSE, to: .}
      bin: kubectl-ownerrefs$exe
YAML
}

for folder in "$binaries"/*; do
  pack "$folder"
done
[[ -e $release/checksums.txt ]] || give_up "$binaries holds no folder such as linux_amd64"

# Only now, so that a failure leaves no part of a release behind.
mkdir -p -- "$output"
mv -- "$release"/* "$output"
