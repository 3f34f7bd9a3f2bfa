#!/usr/bin/env bats
# The built module through `kwctl run`, or through its stand-in where there is no kwctl.
# A replay mismatch reaches the policy as a host error, so every test asserts the message too.

bats_require_minimum_version 1.5.0

setup_file() {
  "$BATS_TEST_DIRNAME/scripts/freshness.sh" check
}

setup() {
  cd "$BATS_TEST_DIRNAME" || return
  request=examples/request.json
}

# evaluate SETTINGS [FLAG...]
evaluate() {
  run --separate-stderr scripts/kwctl.sh run --request-path "$request" --settings-json "$1" "${@:2}" annotated-policy.wasm
}

# replay NAME SETTINGS
replay() {
  evaluate "$2" --replay-host-capabilities-interactions "examples/$1.yml"
}

edit_request() {
  jq "$1" "$request" >"$BATS_TEST_TMPDIR/request.json"
  request=$BATS_TEST_TMPDIR/request.json
}

# expect FILTER VALUE
expect() {
  [ "$status" -eq 0 ]
  diff <(jq --raw-output --compact-output --sort-keys "$1" <<<"$output") <(echo "$2")
}

RULE='a Role in namespace shop with {apiGroups: [apps], resources: [replicasets/finalizers], verbs: [update]}'
OPERATOR=system:serviceaccount:shop:operator

@test "refuses with the missing rule and the near miss" {
  replay not-granted '{}'
  expect '[.allowed, .status.code]' '[false,403]'
  expect .status.message "$OPERATOR may not block the deletion of ReplicaSet \"web-5d4f\": it needs $RULE, or set blockOwnerDeletion to false (patch is granted, but this takes update)"
}

@test "admits once the rule is granted" {
  replay granted '{}'
  expect '[.allowed, .patch, .warnings]' '[true,null,null]'
}

@test "repairs the flag and nothing else" {
  replay not-granted-mutate '{"blockOwnerDeletion":"mutate"}'
  expect '[.allowed, .patchType]' '[true,"JSONPatch"]'
  expect '.patch | @base64d | fromjson' '[{"op":"replace","path":"/metadata/ownerReferences/0/blockOwnerDeletion","value":false}]'
  expect '.warnings[]' "blockOwnerDeletion turned off for ReplicaSet \"web-5d4f\": $OPERATOR needs $RULE"
  expect '.auditAnnotations.repaired == .warnings[0]' true
}

@test "warns without refusing" {
  replay not-granted-mutate '{"blockOwnerDeletion":"warn"}'
  expect '[.allowed, .patch]' '[true,null]'
  expect '.warnings[] | contains("replicasets/finalizers")' true
}

@test "admits unchanged references with no cluster" {
  edit_request '.operation = "UPDATE" | .oldObject = .object'
  evaluate '{}'
  expect '[.allowed, .warnings]' '[true,null]'
}

@test "with no cluster, says how to get one and does not mutate" {
  evaluate '{"blockOwnerDeletion":"mutate"}'
  expect '[.allowed, .patch]' '[false,null]'
  expect '.status.message | test("^could not check .* --allow-context-aware")' true
}

@test "onHostError: allow admits with a warning" {
  evaluate '{"onHostError":"allow"}'
  expect .allowed true
  expect '.warnings[] | startswith("could not check")' true
}

@test "a replay mismatch is a host error, not a no" {
  edit_request '.userInfo.username = "someone-else"'
  replay not-granted '{}'
  expect '.status.message | test("^could not check .*Replay error")' true
}

@test "refuses a malformed request without quoting it" {
  edit_request '.object.metadata.ownerReferences = "hunter2"'
  evaluate '{}'
  expect '[.allowed, .status.code]' '[false,400]'
  expect '.status.message | [startswith("malformed admission request"), contains("hunter2")]' '[true,false]'
}

@test "refuses a deletion that would take volumes, and names them" {
  request=examples/guard/request.json
  evaluate '{"cascadingDeletion":"deny"}' --allow-context-aware --replay-host-capabilities-interactions examples/guard/replay.yml
  expect '[.allowed, .status.code]' '[false,403]'
  expect .status.message 'deleting Cluster "pg" would also delete PersistentVolumeClaims "pg-1" and "pg-2": to keep them, use --cascade=orphan, or leave the Cluster and annotate its manifest with helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: Prune=false,Delete=false or kustomize.toolkit.fluxcd.io/prune: disabled; to let them go, label them owner-references-policy/protect=false'
}

@test "admits an orphaning deletion with no cluster" {
  request=examples/guard/request.json
  edit_request '.options.propagationPolicy = "Orphan"'
  evaluate '{"cascadingDeletion":"deny"}'
  expect '[.allowed, .warnings]' '[true,null]'
}

@test "invalid settings fail with the valid values" {
  evaluate '{"blockOwnerDeletion":"off"}'
  [ "$status" -ne 0 ]
  [[ ${stderr:-} == *blockOwnerDeletion*off*deny*mutate*warn*ignore* ]]
}
