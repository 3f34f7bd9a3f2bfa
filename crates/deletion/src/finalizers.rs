//! The finalizers of Kubernetes and of its CSI sidecars, and what each waits for.

use owner_references_policy::{object::pod::PVC_PROTECTION, text::quoted};
use ownerrefs_model::{
    kinds::names::*,
    snapshot::{Details, Graph, Object},
};

pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";
pub const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";
pub const LOAD_BALANCER: &str = "service.kubernetes.io/load-balancer-cleanup";
/// These finalizers keep a PersistentVolume until its storage is deleted.
pub const RECLAIMING: [&str; 2] =
    ["kubernetes.io/pv-controller", "external-provisioner.volume.kubernetes.io/finalizer"];
const NAMESPACE_CONTENTS: &str = "kubernetes";

pub struct Known {
    /// A final `*` stands for any text.
    names: &'static [&'static str],
    pub waits: Waits,
    /// The objects that the finalizer waits for, in words.
    pub objects: &'static str,
    /// Who removes the finalizer once those objects are gone.
    pub remover: &'static str,
    /// What follows if someone removes the finalizer by hand.
    pub skipping: &'static str,
    pub release: Release,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Waits {
    Nothing,
    BlockingDependents,
    /// Until each has lost its reference.
    Dependents,
    Contents,
    /// The objects of these kinds that name the finalizer's object.
    Users(&'static [Kind]),
    /// The object of this kind that this one names.
    Linked(Kind),
    /// The same, except that a terminating object of that kind waits for the finalizer's object in turn.
    LinkedUntilTerminating(Kind),
}

/// How an object that is waited for, and is not being deleted, lets go.
#[derive(Clone, Copy, PartialEq)]
pub enum Release {
    /// Kubernetes deletes or updates the awaited object by itself.
    Automatic,
    /// Someone has to delete the awaited object. The text is the advice.
    Delete(&'static str),
    /// The awaited object is still in use, or needs a change and not a deletion. The text is the advice.
    Inspect(&'static str),
}

const COLLECTOR: &str = "the garbage collector";
const SNAPSHOT_CONTROLLER: &str = "the CSI snapshot controller";
const DELETE_PVC: Release = Release::Delete(
    "Delete the PersistentVolumeClaim that is bound to the volume, if its data is no longer needed.",
);
const DELETE_SNAPSHOT: Release =
    Release::Delete("Delete the snapshot, if its data is no longer needed.");
const CHECK_SNAPSHOT_CONTROLLER: Release =
    Release::Inspect("Check that the CSI snapshot controller runs, since it deletes the content.");
const DELETE_POD: Release = Release::Delete(
    "Delete the pod, if it is no longer needed. If a workload replaces it, the new pod cannot start.",
);
const FINISH_PVC: Release = Release::Inspect(
    "See why the new PersistentVolumeClaim is pending. Let it finish, or delete it if it is not needed.",
);

const KNOWN: &[Known] = &[
    Known {
        names: &[FOREGROUND],
        waits: Waits::BlockingDependents,
        objects: "its blocking dependents",
        remover: COLLECTOR,
        skipping: "the owner goes before its dependents",
        release: Release::Automatic,
    },
    Known {
        names: &[ORPHAN],
        waits: Waits::Dependents,
        objects: "the garbage collector to release its dependents",
        remover: COLLECTOR,
        skipping: "the dependents are deleted instead of kept",
        release: Release::Automatic,
    },
    Known {
        names: &[NAMESPACE_CONTENTS],
        waits: Waits::Contents,
        objects: "its contents",
        remover: "the namespace controller",
        skipping: "what is left stays in storage, and returns with a namespace of that name",
        release: Release::Automatic,
    },
    Known {
        names: &["customresourcecleanup.apiextensions.k8s.io"],
        waits: Waits::Contents,
        objects: "its instances",
        remover: "the API server",
        skipping: "the instances stay in storage, and return with a CRD of that name",
        release: Release::Automatic,
    },
    Known {
        names: &[PVC_PROTECTION],
        waits: Waits::Users(&[POD]),
        objects: "the pods that use the claim",
        remover: "the PVC protection controller",
        skipping: "the volume can be deleted under a running pod",
        release: DELETE_POD,
    },
    Known {
        names: &["kubernetes.io/pv-protection"],
        waits: Waits::Linked(PVC),
        objects: "the PersistentVolumeClaim that is bound to it",
        remover: "the PV protection controller",
        skipping: "a bound PersistentVolumeClaim loses its volume, and the disk can be left behind and billed",
        release: DELETE_PVC,
    },
    Known {
        names: &RECLAIMING,
        waits: Waits::Linked(PVC),
        objects: "the PersistentVolumeClaim that is bound to it",
        remover: "the volume's provisioner to delete the storage",
        skipping: "the storage is left behind, and may still be billed",
        release: DELETE_PVC,
    },
    Known {
        names: &["external-attacher/*"],
        waits: Waits::Users(&[VOLUME_ATTACHMENT]),
        objects: "the volume to be detached",
        remover: "the CSI attacher to detach the volume",
        skipping: "the volume may stay attached to its node",
        release: Release::Inspect(
            "See where the volume is attached. It is detached once no pod there uses it.",
        ),
    },
    Known {
        names: &["kubernetes.io/vac-protection"],
        waits: Waits::Users(&[PVC, PV]),
        objects: "the volumes of that class",
        remover: "the VolumeAttributesClass protection controller",
        skipping: "volumes name a class that does not exist",
        release: Release::Inspect(
            "Move the PersistentVolumeClaim to another VolumeAttributesClass.",
        ),
    },
    Known {
        names: &["provisioner.storage.kubernetes.io/cloning-protection"],
        waits: Waits::Users(&[PVC]),
        objects: "the clones that are being made of it",
        remover: "the CSI provisioner",
        skipping: "a clone that is being made loses its source",
        release: FINISH_PVC,
    },
    Known {
        names: &["snapshot.storage.kubernetes.io/pvc-as-source-protection"],
        waits: Waits::Users(&[SNAPSHOT]),
        objects: "the snapshots that are being taken of it",
        remover: SNAPSHOT_CONTROLLER,
        skipping: "a snapshot that is being taken loses its source",
        release: Release::Inspect(
            "See why the snapshot is not ready. Let it finish, or delete it if it is not needed.",
        ),
    },
    Known {
        names: &[
            "snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection",
            "provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection",
        ],
        waits: Waits::Users(&[PVC]),
        objects: "the volumes that are being restored from it",
        remover: "the CSI snapshot controller or provisioner",
        skipping: "a volume that is being restored loses its source",
        release: FINISH_PVC,
    },
    Known {
        names: &["snapshot.storage.kubernetes.io/volumesnapshot-bound-protection"],
        waits: Waits::Linked(SNAPSHOT_CONTENT),
        objects: "its VolumeSnapshotContent",
        remover: SNAPSHOT_CONTROLLER,
        skipping: "the VolumeSnapshotContent and its storage are left behind",
        release: CHECK_SNAPSHOT_CONTROLLER,
    },
    Known {
        names: &["snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection"],
        waits: Waits::LinkedUntilTerminating(SNAPSHOT),
        objects: "the VolumeSnapshot that is bound to it",
        remover: "the CSI snapshotter to delete the snapshot",
        skipping: "the snapshot is left behind in the storage system",
        release: DELETE_SNAPSHOT,
    },
    Known {
        names: &["snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection"],
        waits: Waits::LinkedUntilTerminating(GROUP_SNAPSHOT),
        objects: "its VolumeGroupSnapshot",
        remover: SNAPSHOT_CONTROLLER,
        skipping: "the group snapshot is left incomplete",
        release: DELETE_SNAPSHOT,
    },
    Known {
        names: &["groupsnapshot.storage.kubernetes.io/volumegroupsnapshot-bound-protection"],
        waits: Waits::Linked(GROUP_SNAPSHOT_CONTENT),
        objects: "its VolumeGroupSnapshotContent",
        remover: SNAPSHOT_CONTROLLER,
        skipping: "the VolumeGroupSnapshotContent and its storage are left behind",
        release: CHECK_SNAPSHOT_CONTROLLER,
    },
    Known {
        names: &["groupsnapshot.storage.kubernetes.io/volumegroupsnapshotcontent-bound-protection"],
        waits: Waits::LinkedUntilTerminating(GROUP_SNAPSHOT),
        objects: "the VolumeGroupSnapshot that is bound to it",
        remover: "the CSI snapshotter to delete the snapshots",
        skipping: "the snapshots are left behind in the storage system",
        release: DELETE_SNAPSHOT,
    },
    Known {
        names: &[JOB_TRACKING],
        waits: Waits::LinkedUntilTerminating(JOB),
        objects: "its Job to count it",
        remover: "the Job controller",
        skipping: "the Job may miscount its pods",
        release: Release::Inspect("See why the Job's controller does not update it."),
    },
    Known {
        names: &[LOAD_BALANCER],
        waits: Waits::Nothing,
        objects: "",
        remover: "the cloud controller manager to delete the load balancer",
        skipping: "the load balancer is left behind, and may still be billed",
        release: Release::Automatic,
    },
    Known {
        names: &["networking.k8s.io/service-cidr-finalizer"],
        waits: Waits::Users(&[SERVICE, IP_ADDRESS]),
        objects: "the Services with an address in its range",
        remover: "the ServiceCIDR controller",
        skipping: "Services keep addresses that lie in no range",
        release: Release::Delete(
            "Delete the Service and create it again, if it can take another cluster IP.",
        ),
    },
    Known {
        names: &["resource.kubernetes.io/delete-protection"],
        waits: Waits::Linked(POD),
        objects: "the pods for which it is reserved",
        remover: "the ResourceClaim controller",
        skipping: "a device in use can be given to another pod",
        release: DELETE_POD,
    },
    Known {
        names: &["scheduling.k8s.io/podgroup-protection"],
        waits: Waits::Users(&[POD]),
        objects: "the pods of the group",
        remover: "the PodGroup protection controller",
        skipping: "pods name a group that does not exist",
        release: DELETE_POD,
    },
    Known {
        names: &["gateway-exists-finalizer.gateway.networking.k8s.io"],
        waits: Waits::Users(&[GATEWAY]),
        objects: "the Gateways of that class",
        remover: "the class's controller",
        skipping: "Gateways name a class that does not exist",
        release: Release::Delete("Delete the Gateway, if its traffic may stop."),
    },
];

/// One finalizer of one object.
#[derive(Clone, Copy)]
pub struct Finalizer<'a> {
    pub name: &'a str,
    /// Its index in `metadata.finalizers`. `None` for one in a Namespace's `spec`.
    pub place: Option<usize>,
    pub known: Option<&'static Known>,
}

pub fn of(object: &Object) -> Vec<Finalizer<'_>> {
    let in_metadata = object.metadata.finalizers.iter().enumerate();
    let mut all: Vec<_> =
        in_metadata.map(|(place, name)| Finalizer::new(name, Some(place))).collect();
    if let Details::Namespace(namespace) = &object.details {
        match &namespace.finalizers {
            Some(names) => all.extend(names.iter().map(|name| Finalizer::new(name, None))),
            // The API server adds this finalizer, so a manifest may lack it.
            None if all.is_empty() => all.push(Finalizer::new(NAMESPACE_CONTENTS, None)),
            None => {}
        }
    }
    all
}

/// [`of`], with a PVC's protection finalizer, which the API server adds and a manifest may lack.
pub fn with_implied<'a>(object: &'a Object, graph: &Graph) -> Vec<Finalizer<'a>> {
    let mut all = of(object);
    if object.is(PVC) && !object.has_finalizer(PVC_PROTECTION) && !graph.is_live {
        all.push(Finalizer::new(PVC_PROTECTION, None));
    }
    all
}

impl<'a> Finalizer<'a> {
    pub fn new(name: &'a str, place: Option<usize>) -> Self {
        let is_named = |pattern: &&str| {
            pattern.strip_suffix('*').map_or(name == *pattern, |it| name.starts_with(it))
        };
        let known = KNOWN.iter().find(|known| known.names.iter().any(is_named));
        // No controller removes `kubernetes` from an object's metadata.
        Self { name, place, known: known.filter(|_| name != NAMESPACE_CONTENTS || place.is_none()) }
    }

    pub fn waits(&self) -> Waits {
        self.known.map_or(Waits::Nothing, |known| known.waits)
    }

    /// The objects that keep this finalizer on the object `index`.
    pub fn waits_for(&self, graph: &Graph, index: usize) -> Vec<usize> {
        let dependents = graph.dependents(index).iter();
        let mut objects: Vec<_> = match self.waits() {
            Waits::Nothing => Vec::new(),
            Waits::BlockingDependents => {
                dependents.filter(|(_, it)| it.is_blocking()).map(|it| it.0).collect()
            }
            Waits::Dependents => dependents.map(|it| it.0).collect(),
            Waits::Contents => graph.contents(index).to_vec(),
            Waits::Users(kinds) => {
                kinds.iter().flat_map(|&kind| graph.users(index, kind)).collect()
            }
            Waits::Linked(kind) => graph.linked(index, kind).collect(),
            Waits::LinkedUntilTerminating(kind) => {
                graph.linked(index, kind).filter(|&it| !graph[it].is_terminating()).collect()
            }
        };
        objects.dedup();
        objects
    }

    /// Who has to remove the finalizer, in words.
    pub fn remover(&self, object: &Object) -> String {
        match (self.known, object.manager_of_finalizer(self.name)) {
            (Some(known), _) => known.remover.into(),
            (None, Some(manager)) => {
                format!("its controller, which added it as field manager {}", quoted(manager, 128))
            }
            (None, None) => "its controller (no field manager is recorded)".into(),
        }
    }

    /// The part before the slash, which one controller's finalizers share.
    pub fn domain(&self) -> &'a str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// The finalizer's controller, in words that are the same for each of its finalizers.
    pub fn controller(&self) -> String {
        let name = if self.known.is_some() { self.name } else { self.domain() };
        format!("the controller of {}", quoted(name, 317))
    }

    pub fn quoted(&self) -> String {
        quoted(self.name, 317)
    }
}
