#!/usr/bin/env bash
# Makes sure that the named tools are on PATH, and installs the others under .tools/.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.tools
export PATH=$tools/rust/bin:$tools/bin:$PATH

readonly WASM=wasm32-unknown-unknown
readonly CONDA_RUST=1.96.0

has() { type -P "$1" >/dev/null; }

give_up() {
  echo "error: $1" >&2
  exit 1
}

# from_conda FOLDER WHAT PACKAGE...
from_conda() {
  local prefix=$1 what=$2 installer
  shift 2
  installer=$(command -v micromamba || command -v mamba || command -v conda) ||
    give_up "install $what, or install micromamba so that make can fetch it"
  echo "installing $* from conda-forge" >&2
  mkdir -p "$(dirname "$prefix")"
  rm -rf "$prefix"
  if ! "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" \
    >"$tools/conda.log" 2>&1; then
    rm -rf "$prefix"
    give_up "install $what: conda-forge did not supply it (see .tools/conda.log)"
  fi
}

conda_tool() {
  local tool=$1 package=$2
  local prefix=$tools/conda/${package%%=*}
  [[ -x $prefix/bin/$tool ]] || from_conda "$prefix" "$tool" "$package"
  mkdir -p "$tools/bin"
  ln -sf "$prefix/bin/$tool" "$tools/bin/$tool"
}

debian_tool() {
  if [[ $EUID -ne 0 ]] || ! has apt-get; then
    give_up "install $1 (on Debian: sudo apt-get install $1)"
  fi
  echo "installing Debian's $1" >&2
  { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1"; } \
    >/dev/null || give_up "install $1: apt-get did not supply it"
}

rust_is_recent() {
  local needed have
  needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
  have=$(rustc --version 2>/dev/null | cut -d' ' -f2) && has cargo &&
    printf '%s\n' "$needed" "$have" | sort -V -C
}

rust_has_wasm() { [[ -d $(rustc --print target-libdir --target $WASM) ]]; }

rust() {
  if rust_is_recent; then
    rust_has_wasm && return
    has rustup && rustup target add $WASM >/dev/null 2>&1 && rust_has_wasm && return
  fi
  from_conda "$tools/rust" "Rust with the target $WASM" "rust=$CONDA_RUST" "rust-std-$WASM=$CONDA_RUST"
}

for tool in "$@"; do
  if [[ $tool == rust ]]; then
    rust
    continue
  fi
  has "$tool" && continue
  case $tool in
  kube-apiserver | kube-controller-manager | kubectl) conda_tool "$tool" kubernetes-server=1.34.3 ;;
  helm) conda_tool helm kubernetes-helm ;;
  bats) conda_tool bats bats-core ;;
  cosign) conda_tool cosign cosign=3 ;;
  node | npm) conda_tool "$tool" nodejs=20 ;;
  actionlint | cargo-nextest | etcd | jq | oras | shellcheck | syft | unzip | zip) conda_tool "$tool" "$tool" ;;
  cargo-fuzz) cargo install --locked --root "$tools" cargo-fuzz ;;
  cargo-clippy | rustfmt) rustup component add "${tool#cargo-}" || give_up "install $tool" ;;
  chromium | docker-registry | time) debian_tool "$tool" ;;
  cc | c++) debian_tool build-essential ;;
  *) give_up "install $tool" ;;
  esac
done
