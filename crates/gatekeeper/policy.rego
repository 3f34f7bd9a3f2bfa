# Asks the provider about a write that one of the constraint's rules applies to.
package ownerreferences

review := input.review

settings := input.parameters.settings

default references := []

# A server-side apply of a custom resource can hold a null where the stored object would have nothing.
references := [without_nulls(reference) | some reference in review.object.metadata.ownerReferences] if {
  is_array(review.object.metadata.ownerReferences)
}

without_nulls(fields) := {name: value | some name, value in fields; value != null}

default stored_references := []

stored_references := review.oldObject.metadata.ownerReferences if is_array(review.oldObject.metadata.ownerReferences)

references_change if {
  references != stored_references
  not is_pod_status
}

is_pod_status if {
  is_resource("", "pods")
  review.subResource == "status"
}

resource_group := object.get(review.resource, "group", "")

is_resource(group, resource) if {
  resource_group == group
  review.resource.resource == resource
}

finalizers_of(item) := {finalizer | some finalizer in item.metadata.finalizers} if {
  is_array(item.metadata.finalizers)
} else := set()

removed_finalizers := finalizers_of(review.oldObject) - finalizers_of(review.object)

claim_templates(item) := [{"metadata": object.filter(template.metadata, ["name", "ownerReferences"])} |
  is_resource("apps", "statefulsets")
  some template in item.spec.volumeClaimTemplates
]

# A request about a Namespace carries that namespace, but Gatekeeper clears it.
namespace := review.object.metadata.name if {
  is_resource("", "namespaces")
} else := object.get(review, "namespace", "")

protect_label := object.get(review.oldObject, ["metadata", "labels", "owner-references-policy/protect"], "")

is_collector if {
  review.operation == "DELETE"
  review.userInfo.username in {
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:namespace-controller",
    "system:kube-controller-manager",
  }
}

is_exempt_requester if regex.match(input.parameters.exempt.users, review.userInfo.username)

is_exempt_requester if regex.match(input.parameters.exempt.groups, review.userInfo.groups[_])

# An entry for all of kube-system must not cover the garbage collector's deletions.
is_exempt if {
  is_exempt_requester
  not is_collector
}

is_exempt if {
  namespace != ""
  regex.match(input.parameters.exempt.namespaces, namespace)
}

is_exempt if {
  written := sprintf("%s.%s/%s", [review.resource.resource, resource_group, object.get(review, "subResource", "")])
  regex.match(input.parameters.exempt.resources, written)
}

is_out_of_scope if {
  input.parameters.onlyNamespaces
  not namespace in input.parameters.onlyNamespaces
}

is_out_of_scope if namespace in input.parameters.exceptNamespaces

must_ask if {
  # Gatekeeper's audit has no operation, UID or user.
  review.uid != ""
  review.userInfo.username
  not resource_group in {"authentication.k8s.io", "authorization.k8s.io"}
  some rule in input.parameters.rules
  review.operation in operations[rule]
  rule in applies
  not is_exempt
  not is_out_of_scope
}

# What the rules read of an object, and none of its data.
excerpt(item) := {
  "metadata": object.filter(object.get(item, "metadata", {}), ["name", "uid", "ownerReferences", "finalizers"]),
  "spec": {"volumeClaimTemplates": claim_templates(item)},
} if is_object(item)

objects := {"options": object.get(review, "options", null), "oldObject": {
  "metadata": object.union(
    object.filter(review.oldObject.metadata, ["name", "namespace", "uid", "ownerReferences", "finalizers", "deletionTimestamp"]),
    {"labels": {"owner-references-policy/protect": protect_label}},
  ),
}} if {
  review.operation == "DELETE"
} else := {field: excerpt(review[field]) | some field in ["object", "oldObject"]}

# A look-up that fails must not refuse a deletion, because the guard holds without the provider.
provider_settings := object.union(settings.forProvider, {"onHostError": "allow"}) if {
  review.operation == "DELETE"
} else := settings.forProvider

# Every constraint makes the same key, so Gatekeeper's cache lets them share one answer.
# The key holds the request's UID, so the cache cannot answer another request with it.
key := json.marshal(object.union_n([
  object.filter(review, ["uid", "operation", "userInfo", "kind", "resource", "subResource", "name"]),
  {"namespace": namespace},
  {"settings": value | value := provider_settings},
  objects,
]))

response := external_data({"provider": input.parameters.provider, "keys": [key]}) if must_ask

verdict := answer[1] if {
  response.system_error == ""
  some answer in response.responses
  answer[0] == key
  is_string(answer[1].refusal)
}

failure := response.system_error if {
  response.system_error != ""
} else := response.errors[0][1] if {
  response.errors[0][1] != ""
} else := "it gave no verdict"

violation contains {"msg": verdict.refusal} if {
  input.parameters.reports == "refusals"
  verdict.refusal != ""
}

violation contains {"msg": warning} if {
  input.parameters.reports == "warnings"
  some warning in verdict.warnings
}

# Kubernetes' default roles give these controllers what they need, and the provider's own node may wait for their pods.
is_workload_controller if review.userInfo.username == "system:kube-controller-manager"

is_workload_controller if {
  some name in [
    "cronjob-controller", "daemon-set-controller", "deployment-controller", "endpointslice-controller",
    "endpointslicemirroring-controller", "ephemeral-volume-controller", "generic-garbage-collector", "job-controller",
    "replicaset-controller", "replication-controller", "resource-claim-controller", "statefulset-controller",
  ]
  review.userInfo.username == concat("", ["system:serviceaccount:kube-system:", name])
}

goes_on_unchecked if {
  input.parameters.reports == "refusals"
  is_workload_controller
}

# A deletion fails open, because the guard holds without the provider.
goes_on_unchecked if {
  input.parameters.reports == "refusals"
  review.operation == "DELETE"
}

unchecked := "what this would also delete" if {
  review.operation == "DELETE"
} else := "the owner references and finalizers"

violation contains {"msg": sprintf("could not check %s: the provider failed (%s); retry", [unchecked, failure])} if {
  input.parameters.reportsFailure
  must_ask
  not verdict
  not goes_on_unchecked
}
