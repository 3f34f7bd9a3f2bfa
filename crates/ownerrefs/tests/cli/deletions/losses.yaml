# Each case runs a command on `objects`. The output has each text of `says`, in that order, and none of `never`.
# The exit code is 1 unless `exit` gives another.
- name: the last pod of a terminating claim
  run: impact pod/clerk
  objects:
    - &volume [v1, PersistentVolume, pv, 'spec: {persistentVolumeReclaimPolicy: Delete}']
    - &deleted [v1, PersistentVolumeClaim, a/disk, &bound 'spec: {volumeName: pv}', {held: [kubernetes.io/pvc-protection]}]
    - &clerk [v1, Pod, a/clerk, &mounts 'spec: {nodeName: n1, volumes: [{name: d, persistentVolumeClaim: {claimName: disk}}]}']
  says: ['"a/disk" is terminating', 'error[dataLoss]']
- name: one of two such pods
  run: impact pod/clerk
  objects: [*volume, *deleted, *clerk, &second [v1, Pod, a/second, *mounts]]
  exit: 0
- name: both such pods
  run: impact pod clerk second
  objects: [*volume, *deleted, *clerk, *second]
  says: ['error[dataLoss]']
- name: orphaning a terminating claim
  run: impact cm/top --cascade orphan
  objects:
    - *volume
    - &top [v1, ConfigMap, a/top, '']
    - [v1, PersistentVolumeClaim, a/disk, *bound, {owners: [top], held: [kubernetes.io/pvc-protection]}]
  says: [would be deleted anyway, 'error[dataLoss]']
- name: orphaning a claim whose other owner is terminating
  run: impact cm/top --cascade orphan
  objects:
    - *volume
    - *top
    - &stuck [v1, ConfigMap, a/stuck, '', {held: [farm.example/hold]}]
    - [v1, PersistentVolumeClaim, a/disk, *bound, {owners: [top, stuck]}]
  says: ['error[dataLoss]']
- name: orphaning the owner of a terminating pod
  run: impact cm/top --cascade orphan
  objects: &ending
    - *volume
    - *top
    - [v1, Pod, a/clerk, 'metadata: {deletionGracePeriodSeconds: 30}', {owners: [top], held: []}]
    - [v1, PersistentVolumeClaim, a/disk, *bound, {owners: [clerk]}]
  says: ['error[dataLoss]']
- name: orphaning from a pod whose deletion has begun
  run: impact pod/clerk --cascade orphan
  objects: *ending
  says: ['error[dataLoss]', comes too late]
- name: a StatefulSet whose claims the dump lacks
  run: impact sts/db
  objects:
    - &set [apps/v1, StatefulSet, a/db, 'spec: {volumeClaimTemplates: [{metadata: {name: data}}], persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}']
  says: ['incomplete: the files lack the PersistentVolumeClaims', dataLoss]
- name: a StatefulSet whose claims are there, and have no owner
  run: impact sts/db
  objects: [*set, [v1, PersistentVolumeClaim, a/data-db-0, '']]
  exit: 0
- name: a pod whose claim the dump lacks
  run: impact pod/clerk
  objects: [*clerk]
  says: ['incomplete: the files lack']
- name: a Secret that is named
  run: impact secret/key
  objects: [[v1, Secret, a/key, '']]
  exit: 0
- name: a ServiceAccount's token and its workload
  run: impact sa/ci
  objects:
    - [v1, ServiceAccount, a/ci, '']
    - [v1, Secret, a/ci-token, 'metadata: {annotations: {kubernetes.io/service-account.name: ci}}']
    - [apps/v1, Deployment, a/runner, 'spec: {template: {spec: {serviceAccountName: ci}}}']
    - [v1, Pod, a/runner-1, 'spec: {serviceAccountName: ci}', {owners: [runner]}]
  says: [dataLoss, a/ci-token, locked out, stillNeeded, Deployment "a/runner"]
  never: [runner-1]
- name: a load balancer
  run: impact svc/front
  objects: [[v1, Service, a/front, 'spec: {type: LoadBalancer}']]
  says: [addressLoss]
- name: cloud resources that go
  run: impact ns/a --likelihood certain
  objects:
    - &namespace [v1, Namespace, a, '']
    - [x.example/v1, Db, a/managed, 'metadata: {finalizers: [finalizer.managedresource.crossplane.io]}, spec: {deletionPolicy: Orphan, managementPolicies: [Observe, Delete]}']
    - &bucket [s3.services.k8s.aws/v1, Bucket, a/bucket, 'metadata: {finalizers: [finalizers.s3.services.k8s.aws/Bucket]}']
    - &sql [sql.cnrm.cloud.google.com/v1, Sql, a/sql, 'metadata: {finalizers: [cnrm.cloud.google.com/finalizer, cnrm.cloud.google.com/deletion-defender]}']
    - [resources.azure.com/v1, Group, a/group, 'metadata: {finalizers: [serviceoperator.azure.com/finalizer]}']
  says: [Crossplane would destroy, ACK would destroy, Config Connector would destroy, Azure Service Operator would destroy]
- name: cloud resources that stay
  run: impact ns/a --likelihood likely
  objects:
    - [v1, Namespace, a, 'metadata: {annotations: {s3.services.k8s.aws/deletion-policy: retain}}']
    - [x.example/v1, Db, a/managed, 'metadata: {finalizers: [finalizer.managedresource.crossplane.io]}, spec: {deletionPolicy: Delete, managementPolicies: [Observe]}']
    - *bucket
    - [sql.cnrm.cloud.google.com/v1, Sql, a/sql, 'metadata: {finalizers: [cnrm.cloud.google.com/finalizer], annotations: {cnrm.cloud.google.com/deletion-policy: abandon}}']
    - [resources.azure.com/v1, Group, a/group, 'metadata: {finalizers: [serviceoperator.azure.com/finalizer], annotations: {serviceoperator.azure.com/reconcile-policy: skip}}']
  says: [DATA KEPT, MAY BE LOST, DATA KEPT, DATA KEPT]
- name: Config Connector defends what goes with its CRD
  run: impact crd/sqls.sql.cnrm.cloud.google.com
  objects: [[apiextensions.k8s.io/v1, CustomResourceDefinition, sqls.sql.cnrm.cloud.google.com, ''], *sql]
  says: [Config Connector keeps]
- name: an Application
  run: impact application/shop
  objects:
    - - argoproj.io/v1alpha1
      - Application
      - argo/shop
      - >-
        metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}, status: {resources: [{kind: PersistentVolumeClaim, namespace: a, name: disk},
        {kind: Secret, namespace: a, name: key}, {group: apps, kind: StatefulSet, namespace: a, name: unseen}]}
    - *volume
    - &claim [v1, PersistentVolumeClaim, a/disk, *bound]
    - [v1, Secret, a/key, 'metadata: {annotations: {argocd.argoproj.io/sync-options: "Prune=false,Delete=false"}}']
  says: ['were not read: StatefulSet "a/unseen"', '"a/key" would be kept', 'error[dataLoss]']
- name: an Application for another cluster
  run: impact application/shop
  objects:
    - [argoproj.io/v1alpha1, Application, argo/shop, 'metadata: {finalizers: [resources-finalizer.argocd.argoproj.io/background]}, spec: {destination: {name: edge}}']
  says: [incomplete, another cluster]
- name: a Kustomization that does not prune
  run: impact kustomization/apps --likelihood likely
  objects:
    - [kustomize.toolkit.fluxcd.io/v1, Kustomization, flux/apps, 'metadata: {finalizers: [finalizers.fluxcd.io]}, spec: {prune: false}, status: {inventory: {entries: [{id: a_disk__PersistentVolumeClaim}]}}']
    - *claim
  exit: 0
- name: a HelmRelease with no inventory
  run: impact helmrelease/db
  objects: [[helm.toolkit.fluxcd.io/v2, HelmRelease, a/db, 'metadata: {finalizers: [finalizers.fluxcd.io]}']]
  says: [incomplete, does not list them]
- name: the pods behind a webhook
  run: impact deploy/gate
  objects:
    - [apps/v1, Deployment, a/gate, '']
    - [v1, Pod, a/gate-1, 'metadata: {labels: {app: gate}}', {owners: [gate]}]
    - [v1, Service, a/hook, 'spec: {selector: {app: gate}}']
    - [admissionregistration.k8s.io/v1, ValidatingWebhookConfiguration, checks, 'webhooks: [{name: w.example, clientConfig: {service: {namespace: a, name: hook}}}]']
  says: [stillNeeded, would lose all its pods]
- name: the operator behind a finalizer
  run: impact deploy/farm-operator
  objects:
    - [apps/v1, Deployment, tools/farm-operator, '']
    - [farm.example/v1, Herd, a/north, 'metadata: {finalizers: [farm.example/cleanup]}']
    - [other.example/v1, Thing, a/bystander, 'metadata: {finalizers: [other.example/cleanup]}']
  says: [stillNeeded, Herd "a/north"]
  never: [bystander]

- name: one controller for two cloud resources
  run: audit
  objects:
    - [x.example/v1, Db, a/one, 'spec: {deletionPolicy: Orphan}', {held: [finalizer.managedresource.crossplane.io]}]
    - [x.example/v1, Db, a/two, 'spec: {deletionPolicy: Delete}', {held: [finalizer.managedresource.crossplane.io]}]
  says: [Db "a/one", save first, patch dbs.x.example/two, This loses data, reinstall it, Db "a/two" is terminating]
- name: a claim below two stuck deletions
  run: audit cm/stuck
  objects:
    - *volume
    - *stuck
    - [v1, ConfigMap, a/other, '', {held: [other.example/hold]}]
    - [v1, ConfigMap, a/left, '', {owners: [stuck]}]
    - [v1, ConfigMap, a/right, '', {owners: [other]}]
    - [v1, PersistentVolumeClaim, a/disk, *bound, {owners: [left, right]}]
  says: [data would be lost, Retain, '"ownerReferences":null', last resort]
- name: a dead webhook that also holds garbage
  run: audit cm/stuck
  objects:
    - *volume
    - *stuck
    - [v1, PersistentVolumeClaim, a/disk, *bound, {owners: [gone]}]
    - - admissionregistration.k8s.io/v1
      - ValidatingWebhookConfiguration
      - checks
      - >-
        webhooks: [{name: w.example, clientConfig: {service: {namespace: a, name: hook}},
        rules: &all [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"]}]}]
  says: [Retain, Other deletions wait for, This loses data, kubectl delete validating]
- name: a volume that was deleted before its claim
  run: audit
  objects:
    - [v1, PersistentVolume, pv, 'spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: a, name: disk}}', {held: [kubernetes.io/pv-protection]}]
    - *claim
  says: [set Retain, take care, make its PersistentVolume again]
- name: a mutating webhook
  run: audit
  objects:
    - [v1, ConfigMap, a/top, '', {held: [foregroundDeletion]}]
    - - admissionregistration.k8s.io/v1
      - MutatingWebhookConfiguration
      - defaults
      - 'webhooks: [{name: w.example, rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE]}]}]'
  says: [MutatingWebhookConfiguration "defaults", may undo it]
  never: [kube-controller-manager]
- name: a Namespace that quotes the guard
  run: audit
  objects:
    - - v1
      - Namespace
      - a
      - >-
        status: {conditions: [{type: NamespaceDeletionContentFailure, status: "True", message: 'denied request: PersistentVolumeClaim "disk"
        is protected, and goes only by a DELETE that names it; PersistentVolumeClaim "unseen" is protected, and goes only by'}]}
      - {held: []}
    - *claim
  says: [keeps PersistentVolumeClaim "a/unseen", keptByGuard, Retain, 'last resort: To let it go', loses the data]
  never: [/finalize]
- name: a group snapshot overrides the policy of its member
  run: impact volumegroupsnapshot/all
  objects:
    - [groupsnapshot.storage.k8s.io/v1beta1, VolumeGroupSnapshotContent, all-content, 'spec: {deletionPolicy: Delete}']
    - [groupsnapshot.storage.k8s.io/v1beta1, VolumeGroupSnapshot, a/all, 'status: {boundVolumeGroupSnapshotContentName: all-content}']
    - [snapshot.storage.k8s.io/v1, VolumeSnapshotContent, one-content, 'spec: {deletionPolicy: Retain}']
    - [snapshot.storage.k8s.io/v1, VolumeSnapshot, a/one, 'status: {boundVolumeSnapshotContentName: one-content}', {owners: [all]}]
  says: ['"a/one" would lose its data with VolumeGroupSnapshot']
  never: [DATA KEPT]
- name: orphaning does not keep what lies in a cloud resource
  run: impact resourcegroup/prod --cascade orphan
  objects:
    - &group [resources.azure.com/v1, ResourceGroup, a/prod, &azure 'metadata: {finalizers: [serviceoperator.azure.com/finalizer]}']
    - [sql.azure.com/v1, Server, a/orders, *azure, {owners: [prod]}]
  says: ['"a/orders" would lose its data with ResourceGroup']
- name: a detached cloud resource may lie in a group that goes
  run: impact resourcegroup/prod server/orders
  objects:
    - *group
    - [sql.azure.com/v1, Server, a/orders, 'metadata: {finalizers: [serviceoperator.azure.com/finalizer], annotations: {serviceoperator.azure.com/reconcile-policy: skip}}']
  says: ['"a/orders" may be lost']
  never: [DATA KEPT]
- name: an Application with no finalizer may be deleted from its console
  run: impact application/shop
  objects: &console
    - *volume
    - [v1, PersistentVolumeClaim, a/disk, *bound]
    - [argoproj.io/v1alpha1, Application, a/shop, 'status: {resources: [{kind: PersistentVolumeClaim, namespace: a, name: disk}]}']
  says: ['"a/disk" may be lost', deleted with kubectl]
- name: kubectl deletes such an Application alone
  run: impact application/shop --deleted-by kubectl
  objects: *console
  exit: 0
- name: an owner that was not read proves nothing
  run: impact cm/top
  objects:
    - *volume
    - *top
    - [v1, PersistentVolumeClaim, a/disk, *bound, {owners: [top], unreadOwner: true}]
  says: ['incomplete', '"a/disk" may be lost']
- name: reinstalling a storage system's controller would finish deleting a disk
  run: audit
  objects:
    - [v1, PersistentVolume, pv, 'spec: {persistentVolumeReclaimPolicy: Retain, csi: {volumeHandle: disk-7}}']
    - [longhorn.io/v1beta2, Volume, a/disk-7, '', {held: [longhorn.io]}]
  says: [data may be lost, 'This loses data, unless you have saved it first. Check that']
- name: a provisioner that comes back destroys a deleted volume
  run: audit
  objects:
    - [v1, PersistentVolume, pv, 'spec: {persistentVolumeReclaimPolicy: Delete}', {held: [external-provisioner.volume.kubernetes.io/finalizer]}]
  says: [set Retain, 'This loses data, unless you have saved it first. Check that']
- name: only a recent Warning is shown, without what could be a credential
  run: audit
  objects:
    - *stuck
    - [v1, Event, a/e1, "type: Warning, reason: Denied, message: 'bad password hunter', involvedObject: {uid: stuck}"]
    - [v1, Event, a/e2, "type: Warning, reason: Old, lastTimestamp: '2020-01-01T00:00:00Z', involvedObject: {uid: stuck}"]
    - [v1, Event, a/e3, "type: Normal, reason: Fine, involvedObject: {uid: stuck}"]
  says: ['Warning event: Denied: bad password ...']
  never: [hunter, Old, Fine]
