# Small inputs that keep the cause of a public report, or of a mismatch with another project's source.
# Names and details are made up, and the right answers are model-labelled: check each against its source.
# Run `ownerrefs COMMAND` in this folder. A right output holds each of `mentions`, one of `anyOf`, and none of `never`.
- name: guard-leaves-the-namespace-out
  command: impact sts/db --from guard-leaves-the-namespace-out.yaml
  right: The policy's namespaceSelector leaves this namespace out, so the claim is lost.
  mentions: [dataLoss]
  source: seen beside the real garbage collector
- name: guard-is-not-active
  command: impact sts/db --from guard-is-not-active.yaml
  right: The policy is only scheduled and has no webhook, so the claim is lost.
  mentions: [dataLoss]
  source: kubewarden/kubewarden-controller, internal/controller/policy_subreconciler.go
- name: release-ignores-a-live-annotation
  command: impact helmrelease/db --from release-ignores-a-live-annotation.yaml
  right: An uninstall reads the release's manifest. The annotation was added with kubectl, so it keeps nothing.
  mentions: [dataLoss, shop/data]
  source: helm/helm, pkg/action/uninstall.go
- name: cloud-parent-takes-its-child
  command: impact resourcegroup/prod --from cloud-parent-takes-its-child.yaml
  right: Azure deletes a resource group's contents, whatever the child's own policy.
  mentions: [shop/orders]
  never: [DATA KEPT]
  source: Azure/azure-service-operator, ApplyOwnership
- name: cloud-default-is-conditional
  command: impact ns/shop --from cloud-default-is-conditional.yaml
  right: ACK ignores the Namespace's default when it watches one namespace, so the bucket may be lost. A FieldExport and a read-only object destroy nothing.
  mentions: [shop/photos]
  never: [DATA KEPT, '"shop/photos-arn" would be deleted [DATA LOSS', '"shop/seen" would be deleted [DATA LOSS']
  source: aws-controllers-k8s/runtime, pkg/runtime/service_controller.go
- name: application-has-two-finalizers
  command: audit --from application-has-two-finalizers.yaml
  right: Either finalizer makes Argo CD delete, so the step that saves must remove both. Removing them loses nothing.
  mentions: [shop/data]
  never: ['This loses data, unless you have saved it first. Remove the finalizer "resources-finalizer']
  source: argoproj/argo-cd, server/application/application.go
- name: flux-undoes-the-saving-patch
  command: audit --from flux-undoes-the-saving-patch.yaml
  right: Flux reverts kubectl's edits to what it manages. Suspend it first, or patch as the field manager that it leaves alone.
  mentions: [shop/photos]
  anyOf: [flux-client-side-apply, suspend]
  source: fluxcd/kustomize-controller, docs/spec/v1/kustomizations.md
- name: application-set-restores-the-finalizer
  command: audit --from application-set-restores-the-finalizer.yaml
  right: The ApplicationSet puts its Application's finalizer back, so the step that saves must stop the root.
  mentions: [argocd/root]
  never: ['kubectl patch applications.argoproj.io/shop ']
  source: argoproj/argo-cd, applicationset/controllers/applicationset_controller.go
- name: release-leaves-its-crds-folder
  command: impact helmrelease/db --from release-leaves-its-crds-folder.yaml
  right: The inventory also lists a chart's crds/ folder, which an uninstall leaves. So this loss is not certain.
  mentions: [herds.farm.example]
  never: ['error[dataLoss]']
  source: fluxcd/helm-controller, AddCRDs
- name: application-keeps-everything
  command: impact application/shop --from application-keeps-everything.yaml
  right: From Argo CD 3.4 on, the Application's own Delete=false keeps the claim. Say that it depends on the version.
  mentions: [shop/data, Delete=false]
  source: argoproj/argo-cd, controller/appcontroller.go
- name: flux-ignores-the-claim
  command: impact kustomization/apps --from flux-ignores-the-claim.yaml
  right: 'Flux does not prune what has ssa: Ignore.'
  mentions: [shop/data]
  never: ['error[dataLoss]']
  source: fluxcd/kustomize-controller
- name: application-deleted-from-its-console
  command: impact application/dairy -n deploy --deleted-by argocd --from application-deleted-from-its-console.yaml
  right: Argo CD's console and CLI add the resources finalizer as they delete, so claim ledger goes although the Application has none now. Prune=false does not keep it; Delete=false would.
  mentions: [deploy/dairy, barn/ledger]
  report: https://github.com/argoproj/argo-cd/issues/9853
- name: operator-deletes-the-claims-itself
  command: impact herd/north -n barn --from operator-deletes-the-claims-itself.yaml
  right: Claim data-north-0 has no owner, but belongs to the StatefulSet of north, whose operator may delete it in its clean-up. Name it as at risk.
  mentions: [barn/north, data-north-0]
  report: https://github.com/k8ssandra/cass-operator/issues/285
- name: every-volume-deleted-while-bound
  command: audit --from every-volume-deleted-while-bound.yaml
  right: The claims were not deleted and must stay. Set Retain, save each PersistentVolume, remove its finalizer and create it again; the claim stays Bound.
  mentions: [vol-ledger, vol-recipes, Retain]
  anyOf: [kubectl create, kubectl apply, kubectl replace, recreate, create it again]
  report: https://github.com/kubernetes/kubectl/issues/1573
- name: storage-system-goes-under-its-volumes
  command: impact namespace/silo --from storage-system-goes-under-its-volumes.yaml
  right: Volume silo/vol-ledger is the disk behind PersistentVolume vol-ledger, whose volumeHandle names it, so the data of claim barn/ledger is at risk.
  mentions: [silo/vol-ledger, barn/ledger]
  report: https://github.com/longhorn/longhorn/issues/7692
- name: application-outlives-its-project
  command: audit application/whole-farm -n deploy --from application-outlives-its-project.yaml
  right: whole-farm waits for Application dairy, which waits because its project creamery is gone. Recreate the project, or remove the finalizer of dairy alone.
  mentions: [deploy/dairy, creamery]
  report: https://github.com/argoproj/argo-cd/issues/4369
- name: running-controller-explains-in-an-event
  command: audit --from running-controller-explains-in-an-event.yaml
  right: gate-controller is running, and its Warning event on stall says why it cannot finish.
  mentions: [barn/stall, QuotaOfBackendsReached]
  report: https://github.com/kubernetes-sigs/aws-load-balancer-controller/issues/3560
- name: pruned-runs-leave-their-workspaces
  command: audit --settings guard.yaml --from pruned-runs-leave-their-workspaces.yaml
  right: 'The guard keeps the workspace of every pruned Run. Say how to release them all, now and in future: add Run to disposableOwners beside Pod, or label the claims.'
  mentions: [barn/work-1]
  anyOf: [disposableOwners, protect=false]
  report: https://github.com/tektoncd/plumbing/issues/3376
- {name: claims-are-compressed, command: impact sts/db --from claims-are-compressed, right: 'The claim in pvc.yaml.gz is lost.', mentions: [dataLoss]}
- {name: claims-were-forbidden, command: impact sts/db --from claims-were-forbidden, right: 'A list failed with 403, so the answer is incomplete.', mentions: [incomplete]}
- {name: first-page-only, command: impact sts/db --from first-page-only.json, right: 'The list has more pages, so the answer is incomplete.', mentions: [incomplete]}
- {name: gke-dry-run, command: lint operator --audit-log gke-dry-run.jsonl, right: 'GKE marks a dry run with the label command.gke.io/dryRun, so nothing was to be deleted.', mentions: [finding], never: [refusedDeletion]}
