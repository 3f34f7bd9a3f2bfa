//! What a clean result would otherwise hide.

use std::collections::BTreeSet;

use ownerrefs_model::{
    manifest::Location,
    words::{counted, some_of},
};

use super::{
    installation::{Installation, role_name},
    verdict::Fates,
};

/// Gathered over all installations.
#[derive(Default)]
pub struct Remarks {
    pub fates: Fates,
    pub unknown_owners: BTreeSet<Location>,
    /// Blocking references in the source that no account fits.
    pub unclaimed: BTreeSet<Location>,
    /// Objects whose writer was not found.
    pub unexplained: BTreeSet<String>,
    unbound: BTreeSet<(Location, String)>,
    bound: BTreeSet<Location>,
    missing_roles: BTreeSet<(Location, String)>,
}

impl Remarks {
    pub fn look_at(&mut self, installation: &Installation) {
        let rbac = &installation.rbac;
        let reported = |location: &Option<Location>| {
            location.clone().filter(|it| installation.is_reported(it))
        };
        let mut bound = BTreeSet::new();
        for binding in rbac.bindings.values() {
            if !rbac.roles.contains_key(&binding.role) {
                self.missing_roles
                    .extend(reported(&binding.location).map(|it| (it, binding.role.1.clone())));
            } else if bound.insert(&binding.role) {
                bound.extend(rbac.sources(&binding.role).into_iter().map(|(key, _)| key));
            }
        }
        // A role that is aggregated to these is there for people.
        for name in ["admin", "edit", "view"] {
            bound.extend(
                rbac.sources(&(String::new(), name.into())).into_iter().map(|(key, _)| key),
            );
        }
        for (key, role) in &rbac.roles {
            match reported(&role.location) {
                Some(location) if bound.contains(key) => drop(self.bound.insert(location)),
                Some(location) => drop(self.unbound.insert((location, role_name(key)))),
                None => {}
            }
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let missing = self.missing_roles.iter().take(5).map(|(location, name)| {
            format!("{location}: the role {name} is not in the input, so its rules are unknown")
        });
        let mut notes: Vec<_> = missing.collect();
        if let Some(more @ 1..) = self.missing_roles.len().checked_sub(notes.len()) {
            notes.push(format!("the same goes for {}", counted(more, "more binding")));
        }
        let unbound = self.unbound.iter().filter(|(location, _)| !self.bound.contains(location));
        let places = |set: &BTreeSet<Location>| set.iter().map(Location::to_string).collect();
        let names = |set: &BTreeSet<String>| set.iter().cloned().collect();
        let lists: [(&str, Vec<String>); 6] = [
            (
                "no binding in the input grants these roles, so no account was judged by them",
                unbound.map(|(location, name)| format!("{name} ({location})")).collect(),
            ),
            (
                "the owner of these blocking references could not be worked out",
                places(&self.unknown_owners),
            ),
            (
                "no account in the input has the rules to make these blocking references",
                places(&self.unclaimed),
            ),
            (
                "no account was found that wrote the blocking references of objects such as",
                names(&self.unexplained),
            ),
            (
                "the rules suggest a missing grant, and the evidence does not bear it out",
                names(&self.fates.removed),
            ),
            (
                "the rules suggest a missing grant, and the cluster holds nothing to test that by",
                names(&self.fates.untested),
            ),
        ];
        let listed = lists.into_iter().filter(|(_, items)| !items.is_empty());
        notes.extend(listed.map(|(what, items)| format!("{what}: {}", some_of(items))));
        notes
    }
}
