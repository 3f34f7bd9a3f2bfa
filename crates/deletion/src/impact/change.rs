//! From what someone names, lists and keeps, to the objects that a tool would send a DELETE for.

use std::collections::HashSet;

use owner_references_policy::text::quoted;
use ownerrefs_model::{
    snapshot::{Object, Snapshot},
    words::some_of,
};

use crate::marks::Deleter;

pub struct Change<'a> {
    /// Objects of the snapshot.
    pub named: Vec<usize>,
    /// Manifests of further objects.
    pub listed: Vec<Object>,
    /// The new manifests, unless the whole release goes.
    pub kept: Option<Vec<Object>>,
    pub deleter: Deleter,
    /// The namespace of the manifests that name none.
    pub namespace: &'a str,
    pub is_namespace_assumed: bool,
}

#[derive(Default)]
pub struct Targets {
    /// Each object to delete, with any mark that keeps the tool from deleting the object.
    pub(super) objects: Vec<(usize, Option<&'static str>)>,
    /// The objects that were given as `TYPE/NAME`.
    pub(super) named: HashSet<usize>,
    pub(super) notes: Vec<String>,
    pub(super) incomplete: Vec<String>,
}

impl Change<'_> {
    /// Also returns the new manifest of each object that stays. Where files lack an object to
    /// delete, its manifest is added to the snapshot in its place.
    pub fn resolve(self, snapshot: &mut Snapshot) -> (Targets, Vec<(usize, Object)>) {
        let Self { named, listed, kept, deleter, namespace, is_namespace_assumed } = self;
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
            let object = &snapshot.objects()[index];
            if passed.insert(key(object, snapshot)) {
                targets.objects.push((index, deleter.mark_on(object, is_prune)));
            }
        }
        let (mut absent, mut may_be_elsewhere) = (Vec::new(), false);
        for mut manifest in listed {
            let key = key(&manifest, snapshot);
            if !passed.insert(key.clone()) {
                continue;
            }
            let mark_in_manifest = deleter.mark_on(&manifest, is_prune);
            let Some(index) = find(&key, snapshot) else {
                let is_listed = snapshot.coverage.has(manifest.group_and_kind(), &key[2])
                    || snapshot.kinds.find(manifest.group_and_kind()).is_none();
                may_be_elsewhere |=
                    !is_listed || (is_namespace_assumed && *manifest.namespace != key[2]);
                manifest.namespace = key[2].as_str().into();
                absent.extend(mark_in_manifest.is_none().then(|| manifest.name().to_string()));
                if !snapshot.is_live {
                    targets.objects.push((snapshot.insert(manifest), mark_in_manifest));
                }
                continue;
            };
            // `helm uninstall` reads the release's manifests. All others read the stored object.
            let mark = match deleter == Deleter::Helm && !is_prune {
                true => mark_in_manifest,
                false => deleter.mark_on(&snapshot.objects()[index], is_prune),
            };
            targets.objects.push((index, mark));
        }

        let absent = some_of(absent);
        let hint = format!(" (without -n, manifests are taken to be in {})", quoted(namespace, 63));
        let hint = if is_namespace_assumed && may_be_elsewhere { &*hint } else { "" };
        match snapshot.is_live {
            _ if absent.is_empty() => {}
            false => targets
                .incomplete
                .push(format!("--from lacks these objects to delete: {absent}{hint}")),
            true if may_be_elsewhere || targets.objects.is_empty() => targets
                .incomplete
                .push(format!("these objects to delete were not found: {absent}{hint}")),
            true => targets.notes.push(format!("these objects do not exist: {absent}")),
        }
        if deleter == Deleter::ArgoCd && !is_prune {
            targets.notes.push("this is the deletion of an Application; for a prune, which deletes more, pass --keep".into());
        }
        let updates =
            kept.into_iter().filter_map(|it| Some((find(&key(&it, snapshot), snapshot)?, it)));
        (targets, updates.collect())
    }
}
