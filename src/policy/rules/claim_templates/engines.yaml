onlyFor: [{apiVersion: apps/v1, resource: statefulsets}]

definitions:
  templates: object.?spec.?volumeClaimTemplates.orValue([])
  referencesOf(template): template.?metadata.?ownerReferences.orValue([])
  templatesChange: |-
    isResource('apps', 'statefulsets') && subresource == '' && (oldObject == null ||
    templates != oldObject.?spec.?volumeClaimTemplates.orValue([]))
  templatesAreFew: |-
    size(templates) <= 50 &&
    templates.all(template, size(referencesOf(template)) <= 50)
  blocks(template): referencesOf(template).exists(r, isBlocking(r))

  askerName: string(settings.statefulSetController)
  askerInWords: askerName
  asker(): authorizer.serviceAccount(askerName.split(':')[2], askerName.split(':')[3])
  # The match conditions make no check.
  refusalIsProven: "false"
  blockingTemplates: "templatesChange && templatesAreFew ? templates.filter(template, blocks(template)) : []"
  blockersByTemplate: blockingTemplates.map(template, referencesOf(template).filter(r, isBlocking(r)))
  # CEL cannot flatten a list.
  blockersAt(place): blockersByTemplate[?place].orValue([])
  blockers: |-
    blockersAt(0) + blockersAt(1) +
    blockersAt(2) + blockersAt(3) +
    blockersAt(4) + blockersAt(5) +
    blockersAt(6) + blockersAt(7) +
    blockersAt(8) + blockersAt(9) +
    blockersAt(10) + blockersAt(11) +
    blockersAt(12) + blockersAt(13) +
    blockersAt(14) + blockersAt(15)
  blockersFit: |-
    !templatesChange || (templatesAreFew ? size(blockingTemplates) <= 16 :
    size(templates) <= 5000 && templates.all(template, size(referencesOf(template)) == 0))

  templateOf(owner): |-
    blockingTemplates.filter(template, referencesOf(template).exists(r,
    owner.kind in [r.kind] && owner.name in [string(r.name), anyName()]))[0].?metadata.?name.orValue('')
  outcome: "settings.followsRepair ? 'its claims will not block' : 'no pod will start'"
  refusals: |-
    owners.map(owner, 'claim template ' + [templateOf(owner)].map(name,
    quoted(name))[0] + ' blocks the deletion of ' +
    ownerNames(owner) +
    ', which the StatefulSet controller may not do, so ' + outcome + ': ' +
    obstacle(askerName, owner))
  uncheckedTopic: "'the claim templates'"

conditions:
  couldObject: |-
    templatesChange &&
    (!templatesAreFew ||
    templates.exists(template,
    blocks(template)))

kubernetes:
  # CEL can ask about another user only if that user is a ServiceAccount.
  settingsMustMatch:
    statefulSetController: ^system:serviceaccount:[a-z0-9-]+:[a-z0-9.-]+$
  judgesOwners: true
  grants: ownerGrants

rego: |
  applies contains "claimTemplates" if {
    some template in claim_templates(review.object)
    not template in claim_templates(object.get(review, "oldObject", null))
    template.metadata.ownerReferences[_].blockOwnerDeletion == true
  }
