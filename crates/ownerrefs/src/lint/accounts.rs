//! Service accounts that look as if they set blocking references that they may not.
//!
//! Manifests do not show what a controller does. But one that reconciles a custom resource and
//! creates other objects nearly always makes that resource their blocking owner.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::{
    cluster::{Access, User},
    kinds::{built_in, conventional_plural, split_api_version},
    words::{printable, role},
};
use ownerrefs_offline::manifest::Location;

use super::{Bundle, access};
use crate::report::{Entry, Likelihood, MissingGrant};

const RULE: &str = "missingFinalizersRule";

struct Account<'a> {
    bundle: &'a Bundle,
    user: User,
    /// Where it is bound: cluster-wide first, then each namespace.
    scopes: BTreeSet<&'a str>,
}

pub fn find(bundle: &Bundle) -> Vec<Entry> {
    let mut scopes: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for ((namespace, _), binding) in
        bundle.rbac.bindings.iter().filter(|(_, binding)| binding.location.is_some())
    {
        for user in binding.users.iter().filter(|user| user.starts_with("system:serviceaccount:")) {
            scopes.entry(user).or_insert([""].into()).insert(namespace);
        }
    }
    let mut entries: Vec<Entry> = Vec::new();
    for (name, scopes) in scopes {
        let account = Account { bundle, user: User::with_implicit_groups(name), scopes };
        let mut reported: Vec<Access> = Vec::new();
        for entry in account.reconciled().into_iter().chain(account.sampled()) {
            let needed = &entry.grants[0].access;
            let covers = |seen: &Access| {
                (&seen.group, &seen.resource) == (&needed.group, &needed.resource)
                    && (seen.namespace.is_empty() || seen == needed)
            };
            if !reported.iter().any(covers) {
                reported.push(needed.clone());
                entries.push(entry);
            }
        }
    }
    entries
}

impl<'a> Account<'a> {
    fn may(
        &self,
        verbs: &[&str],
        (group, resource): (&str, &str),
        subresource: &str,
        scope: &str,
    ) -> bool {
        verbs.iter().any(|verb| {
            self.bundle.covers(&self.user, &access(verb, group, resource, subresource, scope))
        })
    }

    fn entry(
        &self,
        likelihood: Likelihood,
        evidence: &str,
        needed: Access,
        location: Location,
    ) -> Option<Entry> {
        if self.bundle.covers(&self.user, &needed) {
            return None;
        }
        let message = format!(
            "{} {evidence}, but may not update {}: to block the deletion of such an owner it needs {}",
            printable(&self.user.name, 253),
            printable(&needed.rbac_resource(), 253),
            role(&needed)
        );
        let grants = vec![MissingGrant { user: self.user.name.clone(), access: needed }];
        Some(Entry { grants, ..Entry::new(RULE, likelihood, message, Some(location)) })
    }

    /// Findings from the rules alone.
    fn reconciled(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for scope in &self.scopes {
            let resources = self.custom_resources(scope);
            let peers: Vec<_> = resources.keys().copied().collect();
            for (resource, location) in resources {
                let Some(likelihood) = self.reconciles(resource, scope, &peers) else {
                    continue;
                };
                let Some(created) = self.creates_besides(resource.1, scope) else { continue };
                let created = if created == "*" { "other objects" } else { created };
                let evidence = format!(
                    "reconciles {} and creates {}",
                    printable(resource.1, 63),
                    printable(created, 63)
                );
                entries.extend(self.entry(
                    likelihood,
                    &evidence,
                    self.bundle.finalizers(resource.0, resource.1, scope),
                    location,
                ));
            }
        }
        entries
    }

    /// The custom resources that the account's rules name, each with the first such rule.
    fn custom_resources(&self, scope: &'a str) -> BTreeMap<(&str, &str), Location> {
        let (bundle, mut found) = (self.bundle, BTreeMap::new());
        for (key, rule) in bundle.rbac.rules_of(&self.user, scope) {
            let Some(location) = bundle.locate(&bundle.rbac.roles[key], rule) else { continue };
            for (group, written) in rule
                .api_groups
                .iter()
                .flat_map(|group| rule.resources.iter().map(move |written| (group, written)))
            {
                let resource = written.split('/').next().unwrap_or_default();
                let defined = bundle
                    .catalog
                    .definitions
                    .values()
                    .map(|definition| (&*definition.group, &*definition.plural));
                let matching = defined.filter(|defined| {
                    [defined.0, "*"].contains(&group.as_str())
                        && [defined.1, "*"].contains(&resource)
                });
                let is_custom = group.contains('.')
                    && resource != "*"
                    && !built_in::apis().any(|api| api.group == group);
                // A rule that lists several groups and resources also names pairs that do not exist.
                let is_elsewhere = bundle.catalog.definitions.values().any(|definition| {
                    definition.plural == resource && rule.api_groups.contains(&definition.group)
                });
                for custom in matching
                    .chain((is_custom && !is_elsewhere).then_some((group.as_str(), resource)))
                {
                    found.entry(custom).or_insert(location.clone());
                }
            }
        }
        found
    }

    /// How likely it is that the account is the controller of `resource`.
    fn reconciles(
        &self,
        resource: (&str, &str),
        scope: &str,
        peers: &[(&str, &str)],
    ) -> Option<Likelihood> {
        let writes =
            |resource, subresource| self.may(&["update", "patch"], resource, subresource, scope);
        let writes_a_peers = |subresource| peers.iter().any(|peer| writes(*peer, subresource));
        let definitions = &self.bundle.catalog.definitions;
        let definition = definitions.get(&format!("{}.{}", resource.1, resource.0));
        // Controllers also write the status of other projects' resources, and of ones that they only read.
        let is_foreign = definition.is_none() && !definitions.is_empty();
        if writes(resource, "status") {
            return Some(if is_foreign || writes_a_peers("finalizers") {
                Likelihood::Possible
            } else {
                Likelihood::Likely
            });
        }
        // Without a status subresource, a controller updates the object, or only watches it.
        let shows_its_own = writes_a_peers("status") || writes_a_peers("finalizers");
        let could_be_its_own = match definition {
            Some(definition) => !shows_its_own || (!definition.has_status && writes(resource, "")),
            None => !shows_its_own && !is_foreign && writes(resource, ""),
        };
        (could_be_its_own && self.may(&["watch"], resource, "", scope))
            .then_some(Likelihood::Possible)
    }

    /// Another resource that the account creates, leaving out what every controller does.
    fn creates_besides(&self, own: &str, scope: &'a str) -> Option<&str> {
        let rules = self.bundle.rbac.rules_of(&self.user, scope);
        let creating = rules.filter(|((_, role), rule)| {
            !role.contains("leader")
                && rule.verbs.iter().any(|verb| verb == "create" || verb == "*")
        });
        let is_routine = |resource: &str| {
            ["events", "leases", own].contains(&resource)
                || resource.ends_with("reviews")
                || resource.contains('/')
        };
        creating
            .flat_map(|(_, rule)| &rule.resources)
            .map(String::as_str)
            .filter(|resource| !is_routine(resource))
            // A built-in one makes the plainest example.
            .min_by_key(|resource| {
                !built_in::apis().flat_map(|api| api.kinds).any(|kind| kind.resource == *resource)
            })
    }

    /// Findings from objects in the bundle that the account could write, and that block an owner.
    fn sampled(&self) -> Vec<Entry> {
        let resource_of = |api_version: &str, kind: &str| {
            let known = self
                .bundle
                .catalog
                .mapping(api_version, kind)
                .map(|mapping| (mapping.resource, mapping.namespaced));
            let (resource, namespaced) = known.unwrap_or_else(|| (conventional_plural(kind), true));
            (split_api_version(api_version).unwrap_or_default().0.to_owned(), resource, namespaced)
        };
        let mut entries = Vec::new();
        for dependent in self
            .bundle
            .dependents
            .iter()
            .filter(|dependent| self.bundle.files.contains(&dependent.location.file))
        {
            let (group, resource, namespaced) =
                resource_of(&dependent.api_version, &dependent.kind);
            let scope = if namespaced { dependent.namespace.as_str() } else { "" };
            if !self.may(&["create", "update", "patch"], (&group, &resource), "", scope) {
                continue;
            }
            for owner in &dependent.owners {
                let (owner_group, owner_resource, _) = resource_of(&owner.api_version, &owner.kind);
                let evidence = format!(
                    "can write this {}, which blocks a {}",
                    printable(&dependent.kind, 63),
                    printable(&owner.kind, 63)
                );
                let needed = self.bundle.finalizers(&owner_group, &owner_resource, scope);
                entries.extend(self.entry(
                    Likelihood::Likely,
                    &evidence,
                    needed,
                    dependent.location.clone(),
                ));
            }
        }
        entries
    }
}
