onlyFor: {group: apps, resource: statefulsets}

parts:
  templates: object.?spec.?volumeClaimTemplates.orValue([])
  referencesOf(template): $template.?metadata.?ownerReferences.orValue([])
  templatesChange: >-
    $isResource('apps', 'statefulsets') && $subresource == '' &&
    (oldObject == null || $templates != oldObject.?spec.?volumeClaimTemplates.orValue([]))
  templatesAreFew: size($templates) <= 50 && $templates.all(template, size($referencesOf(template)) <= 50)
  blocks(template): $referencesOf($template).exists(r, $isBlocking(r))

  controller: ${settings.statefulSetController}
  asker(): authorizer.serviceAccount($controller.split(':')[2], $controller.split(':')[3])
  askerName(): $controller
  # The conditions make no check.
  refusalIsProven: "false"
  blockingTemplates: "$templatesChange && $templatesAreFew ? $templates.filter(template, $blocks(template)) : []"
  blockersOfTemplate<n>: >-
    size($blockingTemplates) <= <n> ? [] : $referencesOf($blockingTemplates[<n>]).filter(r, $isBlocking(r))
  # CEL cannot flatten a list.
  blockers: $blockersOfTemplate<sum>
  blockersFit: >-
    !$templatesChange || ($templatesAreFew ? size($blockingTemplates) <= <count> :
    size($templates) <= 5000 && $templates.all(template, size($referencesOf(template)) == 0))

  templateOf(owner): >-
    $blockingTemplates.filter(template, $referencesOf(template).exists(r,
    $owner.kind in [r.kind] && $owner.name in [string(r.name), $anyName()]))[0].?metadata.?name.orValue('')
  outcome(): "${repairs} ? 'its claims will not block' : 'no pod will start'"
  refusals: >-
    $owners.map(owner, 'claim template ' + $quoted($templateOf(owner)) + ' blocks the deletion of ' + $ownerNames(owner) +
    ', which the StatefulSet controller may not do, so ' + $outcome() + ': ' + $obstacle($controller, owner))

conditions:
  couldObject: $templatesChange && (!$templatesAreFew || $templates.exists(template, $blocks(template)))

kubernetes:
  # CEL can ask about another user only if that is a ServiceAccount.
  settingsMustMatch:
    statefulSetController: ^system:serviceaccount:[a-z0-9-]+:[a-z0-9.-]+$
  validations:
    - admits: $isWithinLimit
      message: $tooManyOwners($controller)
    - admits: $isNotRefused($answer<n>)
      message: $refusals[?<n>].orValue('')
    - admits: $noCheckFailed
      message: $unchecked('the claim templates')
  grants: $ownerGrants

rego: |
  applies contains "claimTemplates" if {
    some template in claim_templates(review.object)
    not template in claim_templates(object.get(review, "oldObject", null))
    template.metadata.ownerReferences[_].blockOwnerDeletion == true
  }
