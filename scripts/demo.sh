#!/usr/bin/env bash
# Shows the built module refusing a request, repairing it and admitting it, and then refusing a deletion.
set -euo pipefail
cd "$(dirname "$0")/.."

request=examples/request.json

# show TITLE REPLAY SETTINGS
show() {
  printf '\n%s\n' "$1"
  scripts/kwctl.sh run --request-path "$request" --settings-json "$3" --allow-context-aware \
    --replay-host-capabilities-interactions "examples/$2.yml" annotated-policy.wasm |
    jq --raw-output '"  allowed: \(.allowed)",
      (.status.message // empty | "  message: \(.)"),
      (.warnings // [] | .[] | "  warning: \(.)"),
      (.patch // empty | "  patch:   \(@base64d)")'
}

echo "An operator creates a ConfigMap that blocks the deletion of a ReplicaSet (examples/request.json)."
echo "Recorded answers stand in for the cluster."
show "1. It lacks the right, so it is refused:" not-granted '{}'
show "2. With blockOwnerDeletion: mutate, the field is set to false instead:" not-granted-mutate '{"blockOwnerDeletion":"mutate"}'
show "3. Once the rule is granted, it is admitted as it is:" granted '{}'

printf '\n%s\n' "Someone deletes a database's Cluster, which owns its volumes (examples/guard/request.json)."
request=examples/guard/request.json
show "4. With cascadingDeletion: deny, the deletion is refused:" guard/replay '{"cascadingDeletion":"deny"}'
