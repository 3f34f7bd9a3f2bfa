# shellcheck shell=bash
# What push.sh and image.sh share. Source it before changing the folder.
#   REGISTRY    a host, a folder on it, or the whole repository; defaults to the one in metadata.yml
#   COSIGN_KEY  also sign: a key file, a KMS address, or `keyless`

give_up() {
  echo "error: $1" >&2
  exit 1
}

key=${COSIGN_KEY:-}
case $key in
"" | keyless | *://* | /*) ;;
*) key=$PWD/$key ;;
esac

annotation() { sed -n "s/^  io.kubewarden.policy.$1: //p" metadata.yml; }

# prepare_push NAME: sets `repository`, `tag` and `plain_http`, and stops if pushing or signing cannot work.
prepare_push() {
  local name=$1 module
  module=$(annotation title)
  repository=${REGISTRY:-$(annotation ociUrl)}
  repository=${repository#registry://}
  repository=${repository%/}
  tag=v$(annotation version)
  if [[ $repository == */* && ${repository##*/} == *:* ]]; then
    tag=${repository##*:}
    repository=${repository%:*}
  elif [[ $repository != */"$name" ]]; then
    repository=${repository%/"$module"}/$name
  fi

  plain_http=false
  case ${repository%%/*} in
  *.example.com) give_up "no registry is set: pass REGISTRY=..., or put yours in metadata.yml" ;;
  localhost | localhost:* | 127.0.0.1 | 127.0.0.1:*) plain_http=true ;;
  esac

  if [[ -n $key && $key != keyless ]]; then
    cosign public-key --key "$key" >/dev/null || give_up "cannot sign with COSIGN_KEY ($key), so nothing was pushed"
  fi
}

# publish DIGEST: signs what was pushed, and only then tags it, so that no tag is ever unsigned.
publish() {
  # Kubewarden verifies signatures in cosign's original format.
  local sign=(cosign sign --yes --new-bundle-format=false --use-signing-config=false)
  case $key in
  "") ;;
  keyless) "${sign[@]}" "$repository@$1" >&2 ;;
  *) "${sign[@]}" --key "$key" --tlog-upload=false "$repository@$1" >&2 ;;
  esac
  oras tag --plain-http="$plain_http" "$repository@$1" "$tag" >/dev/null
  echo "$repository@$1"
}
