//! What could not be judged. It is reported, so that a clean result does not hide it.

use std::collections::{BTreeMap, BTreeSet};

use ownerrefs_model::{
    installation::{Installation, role_name},
    manifest::Location,
    report::Report,
    words::{counted, some_of},
};

/// What the evidence leaves open about one installation. A guess that it bears on is never dropped.
#[derive(Default)]
pub struct Doubts {
    /// For each user, a reference in the source that it may make, and whose owner is unknown.
    /// The flag says whether it always blocks.
    pub unknown_owner: BTreeMap<String, (bool, Location)>,
    /// The plurals of the owners that have a blocking reference which fits no account.
    pub unattributed_owners: BTreeSet<String>,
}

/// These are gathered over all installations.
#[derive(Default)]
pub struct Remarks {
    /// The references in the source whose owner is unknown.
    pub unknown_owners: BTreeSet<Location>,
    /// For each other reference in the source, whether it fits an account of any installation.
    pub is_attributed: BTreeMap<Location, bool>,
    pub objects_without_writer: BTreeSet<String>,
    /// The guesses that the evidence would have confirmed if they were right.
    pub refuted_guesses: BTreeSet<String>,
    /// The guesses about a cluster's accounts for which the cluster has no evidence either way.
    pub untested_guesses: BTreeSet<String>,
    /// The guesses that only the source refutes. Most healthy operators have some.
    pub unfounded_guesses: BTreeSet<String>,
    unbound_roles: BTreeSet<(Location, String)>,
    bound_roles: BTreeSet<Location>,
    missing_roles: BTreeSet<(Location, String)>,
}

impl Remarks {
    /// Looks for bindings that have no role, and for roles that have no binding.
    pub fn check_bindings(&mut self, installation: &Installation) {
        let rbac = &installation.rbac;
        let reported =
            |it: &Option<Location>| it.clone().filter(|_| installation.is_reported(it.as_ref()));
        // A role that is aggregated to one of these is for people, and needs no binding here.
        let for_people = ["admin", "edit", "view"].map(|name| (String::new(), name.to_owned()));
        let mut bound = BTreeSet::from_iter(&for_people);
        for binding in rbac.bindings.values() {
            bound.insert(&binding.role);
            if !rbac.roles.contains_key(&binding.role) {
                let (_, name) = &binding.role;
                self.missing_roles.extend(reported(&binding.location).map(|it| (it, name.clone())));
            }
        }
        let aggregated: Vec<_> = bound.iter().flat_map(|key| rbac.sources(key)).collect();
        bound.extend(aggregated.into_iter().map(|(key, _)| key));
        for (key, role) in &rbac.roles {
            let location = reported(&role.location);
            if bound.contains(key) {
                self.bound_roles.extend(location);
            } else {
                self.unbound_roles.extend(location.map(|it| (it, role_name(key))));
            }
        }
    }

    /// Adds the notes to the report. Unbound roles are routine once an operator's account was judged.
    pub fn add_to(self, report: &mut Report, has_operator: bool) {
        let missing = self.missing_roles.iter().take(5).map(|(location, name)| {
            format!("{location}: the role {name} is not in the input, so its rules are unknown")
        });
        let mut notes: Vec<_> = missing.collect();
        if let more @ 1.. = self.missing_roles.len() - notes.len() {
            notes.push(format!("the same goes for {}", counted(more, "more binding")));
        }
        let unbound = self.unbound_roles.iter().filter(|(it, _)| !self.bound_roles.contains(it));
        let unattributed = self.is_attributed.iter().filter(|(_, is_attributed)| !**is_attributed);
        let refuted = "the rules suggest a missing grant, and the evidence does not bear it out";
        report.routine_notes.extend(note(refuted, self.unfounded_guesses));
        let unbound = unbound.map(|(location, name)| format!("{name} ({location})"));
        let unjudged =
            "no binding in the input grants these roles, so no account was judged by them";
        let list = if has_operator { &mut report.routine_notes } else { &mut notes };
        list.extend(note(unjudged, unbound));
        let unknown = "the owner of these blocking references could not be worked out";
        notes.extend(note(unknown, self.unknown_owners));
        let no_maker = "no account in the input has the rules to make these blocking references";
        notes.extend(note(no_maker, unattributed.map(|(location, _)| location)));
        let no_writer =
            "no account was found that wrote the blocking references of objects such as";
        notes.extend(note(no_writer, self.objects_without_writer));
        notes.extend(note(refuted, self.refuted_guesses));
        let untested =
            "the rules suggest a missing grant, and the cluster holds nothing to test that by";
        notes.extend(note(untested, self.untested_guesses));
        report.notes.extend(notes);
    }
}

fn note(what: &str, items: impl IntoIterator<Item: std::fmt::Display>) -> Option<String> {
    Some(some_of(items)).filter(|items| !items.is_empty()).map(|items| format!("{what}: {items}"))
}
