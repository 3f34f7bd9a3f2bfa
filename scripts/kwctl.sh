#!/usr/bin/env bash
# Runs kwctl if it is installed, and otherwise a stand-in that takes the same arguments.
set -euo pipefail
if command -v kwctl >/dev/null; then
  exec kwctl "$@"
fi

# Only the development host, which takes minutes to build, can ask a cluster.
asks_cluster=false replays=false
for argument in "$@"; do
  case $argument in
  --allow-context-aware) asks_cluster=true ;;
  --replay-host-capabilities-interactions*) replays=true ;;
  esac
done
host=replayhost
if $asks_cluster && ! $replays; then
  host=devhost
fi

checkout=$(dirname "$0")/..
program=${CARGO_TARGET_DIR:-$checkout/target}/debug/$host
if [[ ! -x $program ]]; then
  echo "kwctl is not installed, so $host is built once to stand in for it" >&2
  make --no-print-directory --directory "$checkout" $host >&2
fi
exec "$program" "$@"
