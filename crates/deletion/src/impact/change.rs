//! From what someone names, lists and keeps, to the objects that a tool would send a DELETE for.

use std::collections::{HashMap, HashSet};

use owner_references_policy::text::quoted;
use ownerrefs_model::{
    snapshot::{
        Object, Snapshot,
        inventory::{Pruner, argo_cd_finalizers},
    },
    words::some_of,
};

use crate::marks::{Deleter, Mark};

pub struct Change<'a> {
    /// Objects of the snapshot.
    pub named: Vec<usize>,
    /// Manifests of further objects.
    pub listed: Vec<Object>,
    /// The new manifests, unless the whole release goes.
    pub kept: Option<Vec<Object>>,
    /// `None` if the user did not say.
    pub deleter: Option<Deleter>,
    /// The namespace of the manifests that name none.
    pub namespace: &'a str,
    pub is_namespace_assumed: bool,
}

#[derive(Default)]
pub struct Targets {
    /// Each object to delete, with any mark that keeps the tool from deleting the object.
    pub(super) objects: Vec<(usize, Option<Mark>)>,
    /// The objects that were given as `TYPE/NAME`.
    pub(super) named: HashSet<usize>,
    /// See [`Forecaster::from_console`](crate::forecast::Forecaster::from_console).
    pub(super) from_console: HashMap<usize, Option<Mark>>,
    pub(super) notes: Vec<String>,
    pub(super) incomplete: Vec<String>,
}

impl Change<'_> {
    /// Also returns the new manifest of each object that stays. Where files lack an object to
    /// delete, its manifest is added to the snapshot in its place.
    pub fn resolve(self, snapshot: &mut Snapshot) -> (Targets, Vec<(usize, Object)>) {
        let Self { named, listed, kept, deleter: chosen, namespace, is_namespace_assumed } = self;
        let deleter = chosen.unwrap_or(Deleter::Kubectl);
        let (is_prune, mut targets) = (kept.is_some(), Targets::default());
        let key = |it: &Object, snapshot: &Snapshot| {
            [it.group(), &it.kind, it.namespace_in(&snapshot.kinds, namespace), &it.metadata.name]
                .map(String::from)
        };
        let find = |[group, kind, namespace, name]: &[String; 4], snapshot: &Snapshot| {
            snapshot.find((group, kind), namespace, name)
        };
        let kept = kept.unwrap_or_default();
        let mut passed: HashSet<_> = kept.iter().map(|it| key(it, snapshot)).collect();
        for index in named {
            targets.named.insert(index);
            let object = &snapshot[index];
            let is_application = Pruner::of(object) == Some(Pruner::ArgoCdApplication);
            let gets_finalizer = is_application
                && !object.is_terminating()
                && argo_cd_finalizers(object).next().is_none();
            let doubt = Mark::MayKeep(
                "the Application is deleted with kubectl: Argo CD's console and command line add the finalizer that prunes",
            );
            if gets_finalizer && !is_prune && chosen.is_none_or(|it| it == Deleter::ArgoCd) {
                targets.from_console.insert(index, chosen.is_none().then_some(doubt));
            }
            // Argo CD deletes a named Application whatever its marks.
            let is_by_hand = is_application && deleter == Deleter::ArgoCd && !is_prune;
            if passed.insert(key(object, snapshot)) {
                let mark = deleter.mark_on(object, None, is_prune).filter(|_| !is_by_hand);
                targets.objects.push((index, mark));
            }
        }
        let (mut absent, mut may_be_elsewhere) = (Vec::new(), false);
        for mut manifest in listed {
            let key = key(&manifest, snapshot);
            if !passed.insert(key.clone()) {
                continue;
            }
            let mark_in_manifest = deleter.mark_on(&manifest, Some(&manifest), is_prune);
            let Some(index) = find(&key, snapshot) else {
                let is_listed = snapshot.coverage.has(manifest.group_and_kind(), &key[2])
                    || snapshot.kinds.find(manifest.group_and_kind()).is_none();
                may_be_elsewhere |=
                    !is_listed || (is_namespace_assumed && *manifest.namespace != key[2]);
                manifest.namespace = key[2].as_str().into();
                absent.extend(mark_in_manifest.is_none().then(|| manifest.name()));
                if !snapshot.is_live {
                    targets.objects.push((snapshot.insert(manifest), mark_in_manifest));
                }
                continue;
            };
            let mark = deleter.mark_on(&snapshot[index], Some(&manifest), is_prune);
            targets.objects.push((index, mark));
        }

        let absent = some_of(absent);
        let hint = format!(" (without -n, manifests are taken to be in {})", quoted(namespace, 63));
        let hint = if is_namespace_assumed && may_be_elsewhere { &*hint } else { "" };
        let Targets { objects, notes, incomplete, .. } = &mut targets;
        match snapshot.is_live {
            _ if absent.is_empty() => {}
            false => {
                incomplete.push(format!("--from lacks these objects to delete: {absent}{hint}"))
            }
            true if may_be_elsewhere || objects.is_empty() => {
                incomplete.push(format!("these objects to delete were not found: {absent}{hint}"))
            }
            true => notes.push(format!("these objects do not exist: {absent}")),
        }
        if deleter == Deleter::ArgoCd && !is_prune {
            notes.push("this is the deletion of an Application; for a prune, which deletes more, pass --keep".into());
        }
        let updates =
            kept.into_iter().filter_map(|it| Some((find(&key(&it, snapshot), snapshot)?, it)));
        (targets, updates.collect())
    }
}
