# The bindings show this policy only objects that have the label set to "true", objects of the protected kinds,
# and CustomResourceDefinitions.
- name: requester
  expression: request.userInfo.?username.orValue('')
# The garbage collector and the namespace controller delete objects that nobody named.
- name: isCollector
  expression: |-
    variables.requester in ['system:serviceaccount:kube-system:generic-garbage-collector',
      'system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager']
# The DELETE of a whole collection has no name.
- name: isNamed
  expression: "!variables.isCollector && request.?name.orValue('') != ''"
- name: isExempt
  expression: |-
    (request.?namespace.orValue('') != '' && variables.exemptNamespaces.exists(p, request.namespace.matches(p))) ||
    (!variables.isCollector && (variables.exemptUsers.exists(p, variables.requester.matches(p)) ||
      variables.exemptGroups.exists(p, request.userInfo.?groups.orValue([]).exists(group, group.matches(p)))))
- name: label
  expression: oldObject.?metadata.?labels[?'owner-references-policy/protect'].orValue('')
- name: namespaceLabel
  expression: |-
    namespaceObject == null ? '' : namespaceObject.metadata.?labels[?'owner-references-policy/protect'].orValue('')
- name: owners
  expression: oldObject.?metadata.?ownerReferences.orValue([])
# Kubernetes itself gives a pod two kinds of claim: an ephemeral volume, and that of a replica that was scaled down.
- name: goesWithOwners
  expression: |-
    size(variables.owners) > 0 && variables.owners.all(owner,
      owner.kind + (owner.apiVersion.contains('/') ? '.' + owner.apiVersion.split('/')[0] : '') in variables.disposableOwners ||
      (request.resource.group == '' && request.resource.resource == 'persistentvolumeclaims' &&
        owner.apiVersion == 'v1' && owner.kind == 'Pod' && owner.?controller.orValue(false) &&
        (oldObject.metadata.name.startsWith(owner.name + '-') ||
          (oldObject.metadata.name.endsWith('-' + owner.name) && owner.name.matches('-[0-9]+$')))))
# The first line that applies decides. An aggregated API server may send no object.
- name: protection
  expression: |-
    oldObject == null || oldObject.?metadata.?deletionTimestamp.orValue(null) != null ? 'free' :
    variables.label == 'false' ? 'free' :
    request.resource.group == 'apiextensions.k8s.io' ? 'definition' :
    variables.label == 'true' ? 'locked by its label' :
    variables.goesWithOwners || variables.namespaceLabel == 'false' ? 'free' :
    variables.namespaceLabel == 'true' ? 'locked by the label of its Namespace' : 'guarded'
- name: isRefused
  expression: |-
    variables.protection != 'free' && !(variables.protection == 'guarded' && variables.isNamed) && !variables.isExempt
- name: mark
  expression: |-
    'annotate its manifest with helm.sh/resource-policy: keep, ' +
    'argocd.argoproj.io/sync-options: Prune=false,Delete=false or kustomize.toolkit.fluxcd.io/prune: disabled'
- name: object
  expression: request.kind.kind + ' ' + strings.quote(string(oldObject.metadata.name))
- name: message
  expression: |-
    (variables.protection == 'definition' ?
      'deleting ' + variables.object + ' would also delete any instances that it has: to keep them, ' + variables.mark +
      '; to let them go, ' :
      variables.object + ' is protected, and ' +
      (variables.protection == 'guarded' ? 'goes only by a DELETE that names it' : variables.protection) + ': to keep it, ' +
      (variables.isCollector ? 'follow `ownerrefs audit`' :
        variables.isNamed ? variables.mark : 'delete the other objects by name') +
      '; to let it go, ' + (variables.protection == 'guarded' ? 'delete it by name or ' : '')
    ) + 'label it owner-references-policy/protect=false'
