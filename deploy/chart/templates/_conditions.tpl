{{/*
The matchConditions of a policy with .settings, as JSON. A request reaches the server only if all hold.
Every text from the values enters CEL through toJson, which keeps it a string.
*/}}
{{- define "policy.matchConditions" -}}
{{- $conditions := list (dict "name" "not-a-review" "expression"
  "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io'])") -}}
{{- with include "policy.exempt" (.settings.exempt | default dict) -}}
  {{- $conditions = append $conditions (dict "name" "not-exempt" "expression" .) -}}
{{- end -}}
{{- $conditions = append $conditions (dict "name" "a-rule-could-object" "expression" (include "policy.couldObject" .)) -}}
{{- toJson $conditions -}}
{{- end -}}

{{- define "policy.exempt" -}}
{{- $tests := list -}}
{{- range $field, $test := dict
  "users" "request.userInfo.?username.orValue('').matches(%s)"
  "groups" "request.userInfo.?groups.orValue([]).exists(group, group.matches(%s))"
  "namespaces" "(has(request.namespace) && request.namespace.matches(%s))" -}}
  {{- $patterns := list -}}
  {{- range compact (get $ $field | default list) -}}
    {{- $parts := list -}}
    {{- range splitList "*" . }}{{ $parts = append $parts (regexQuoteMeta .) }}{{ end -}}
    {{- $patterns = append $patterns (join ".*" $parts) -}}
  {{- end -}}
  {{- with $patterns -}}
    {{- $tests = append $tests (printf (print "!" $test) (printf "(?s)^(%s)$" (join "|" .) | toJson)) -}}
  {{- end -}}
{{- end -}}
{{- join " &&\n" $tests -}}
{{- end -}}

{{/* A CEL map from "<apiVersion>/<kind>" to the resource, for the kinds of one scope. */}}
{{- define "policy.kindMap" -}}
{
{{- range $key, $kind := .kinds }}{{ if eq $kind.namespaced $.namespaced }}
  {{ toJson $key }}: {{ toJson $kind.resource }},
{{- end }}{{ end }}
}
{{- end -}}

{{/*
False only when it is proven that no enabled rule objects. It is one expression because conditions
are joined by "and". An expression may make two authorizer checks, and one that runs over its cost
limit fails the request, so whatever needs more goes to the server. `[x].exists(name, ...)` binds a name.
*/}}
{{- define "policy.couldObject" -}}
{{- $modes := include "policy.modes" . | fromJson -}}
{{- $on := dict -}}
{{- range $rule, $mode := $modes }}{{ $_ := set $on $rule (ne $mode "ignore") }}{{ end -}}
{{- $kinds := include "policy.kinds" . | fromJson -}}
{{- $module := .root.Files.Get "files/module.json" | fromJson -}}
{{- $verified := list -}}
{{- range compact (.settings.verifyOwners | default list) }}{{ $verified = append $verified .kind }}{{ end -}}
{{- $own := "authorizer.group(request.resource.group).resource(request.resource.resource)" -}}
{{- $named := "namespace(request.?namespace.orValue('')).name(request.?name.orValue(''))" -}}
{{- $storedFinalizers := "oldObject.?metadata.?finalizers.orValue([])" -}}
{{- $finalizers := "object.?metadata.?finalizers.orValue([])" -}}
{{- $claims := ".?spec.?volumeClaimTemplates.orValue([]).map(t, t.?metadata.?ownerReferences.orValue([]))" -}}
{{- $podOwners := list -}}
{{- range list "apps/v1/ReplicaSet" "apps/v1/StatefulSet" "apps/v1/DaemonSet" "batch/v1/Job" -}}
  {{- if not (has (base . | lower) (toJson $verified | lower | fromJsonArray)) }}{{ $podOwners = append $podOwners . }}{{ end -}}
{{- end -}}

// A workload's new pod is the commonest write, and takes few steps this way.
oldObject == null && request.resource.resource == 'pods' && request.resource.group == '' &&
  size(object.?metadata.?ownerReferences.orValue([])) == 1 &&
  object.metadata.ownerReferences[0].apiVersion + '/' + object.metadata.ownerReferences[0].kind in {{ toJson $podOwners }} ?
{{- if $on.blockOwnerDeletion }}
  object.metadata.ownerReferences[0].?blockOwnerDeletion.orValue(false) &&
  !authorizer.group(object.metadata.ownerReferences[0].kind == 'Job' ? 'batch' : 'apps')
    .resource(object.metadata.ownerReferences[0].kind.lowerAscii() + 's').subresource('finalizers')
    .namespace(request.namespace).name(object.metadata.ownerReferences[0].name).check('update').allowed() :
{{- else }} false :{{ end }}
{{ if $on.claimTemplates -}}
// claimTemplates
(request.resource.resource == 'statefulsets' && request.resource.group == 'apps' && !has(request.subResource) &&
  [object{{ $claims }}].exists(claims,
    claims.exists(refs, refs.exists(r, r.?blockOwnerDeletion.orValue(false))) &&
    (oldObject == null || claims != oldObject{{ $claims }}))) ||
{{ end -}}
{{- if $on.claimsInUse -}}
// claimsInUse
(request.resource.resource == 'persistentvolumeclaims' && request.resource.group == '' && oldObject != null &&
  'kubernetes.io/pvc-protection' in {{ $storedFinalizers }} &&
  !('kubernetes.io/pvc-protection' in {{ $finalizers }}) &&
  !(request.userInfo.?username.orValue('') in {{ compact (.settings.claimProtectionControllers | default list) | default $module.claimProtectionControllers | toJson }})) ||
{{ end -}}
[object.?metadata.?ownerReferences.orValue([])].exists(refs,
[oldObject == null ? [] : oldObject.?metadata.?ownerReferences.orValue([])].exists(stored,
[refs != stored && !(request.resource.resource == 'pods' && request.resource.group == '' &&
  request.?subResource.orValue('') == 'status')].exists(changed,
{{- if $on.finalizers }}
[oldObject != null && {{ concat (list "orphan" "foregroundDeletion") (compact (.settings.guardedFinalizers | default list)) | toJson }}.exists(f,
  f in {{ $storedFinalizers }} && !(f in {{ $finalizers }}))].exists(needsFinalizers,
{{- else }}
[false].exists(needsFinalizers,
{{- end }}
(changed || needsFinalizers) && (
// too many references to compare within the cost limit
(changed && (size(refs) > 200 || size(refs) * size(stored) > 2500)) ||
[{{ include "policy.kindMap" (dict "kinds" $kinds "namespaced" true) }}].exists(namespaced,
[{{ include "policy.kindMap" (dict "kinds" $kinds "namespaced" false) }}].exists(clusterScoped,
[{{ if $on.changeOwners }}changed && oldObject != null{{ else }}false{{ end }}].exists(needsDelete,
[refs.filter(r, {{ if $on.blockOwnerDeletion }}changed && r.?blockOwnerDeletion.orValue(false) &&
  !(stored.exists(s, s.uid == r.uid) && stored.all(s, s.uid != r.uid || s.?blockOwnerDeletion.orValue(false)))
  {{- else }}false{{ end }})].exists(blocking,
size(blocking) + (needsDelete ? 1 : 0) + (needsFinalizers ? 1 : 0) > 2
{{- if $on.invalidOwners }} ||
// invalidOwners
(changed && refs.exists(r, !stored.exists(s, s.uid == r.uid) && [r.apiVersion + '/' + r.kind].exists(kind,
  r.uid == object.metadata.?uid.orValue('') ||{{ with $verified }} r.kind.lowerAscii() in {{ toJson . | lower }} ||{{ end }}
  !(kind in clusterScoped || (kind in namespaced && has(request.namespace) && request.resource.resource != 'namespaces')))))
{{- end }}
{{- if $on.blockOwnerDeletion }} ||
// blockOwnerDeletion
blocking.exists(r, [r.apiVersion + '/' + r.kind].exists(kind,
  !(kind in namespaced || kind in clusterScoped) ||
  !authorizer.group(r.apiVersion.contains('/') ? r.apiVersion.split('/')[0] : '')
    .resource(kind in namespaced ? namespaced[kind] : clusterScoped[kind]).subresource('finalizers')
    .namespace(kind in namespaced ? request.?namespace.orValue('') : '').name(r.name).check('update').allowed()))
{{- end }}
{{- if $on.changeOwners }} ||
// changeOwners
(needsDelete && !{{ $own }}
  .subresource(request.?subResource.orValue('')).{{ $named }}
  .check('delete').allowed())
{{- end }}
{{- if $on.finalizers }} ||
// finalizers
(needsFinalizers && !{{ $own }}
  .subresource('finalizers').{{ $named }}
  .check('update').allowed())
{{- end }}
)))))))))
{{- end -}}
