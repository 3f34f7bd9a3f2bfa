//! Rules that were meant to grant `update` on finalizers, and do not.

use owner_references_policy::{
    cluster::{Access, User},
    words::{printable, quoted, role as describe_role},
};
use ownerrefs_offline::rbac::{Key, PolicyRule, Role};

use super::{Bundle, access};
use crate::report::{Entry, Likelihood, MissingGrant};

/// A rule's entry that does not work.
struct Fault {
    id: &'static str,
    why: String,
    /// The API group that was meant.
    group: String,
}

pub fn find(bundle: &Bundle) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (key, role) in &bundle.rbac.roles {
        let located = role.rules.iter().filter_map(|rule| Some((rule, bundle.locate(role, rule)?)));
        for (rule, location) in located {
            for written in &rule.resources {
                let Some((resource, subresource)) = written.split_once('/') else { continue };
                let Some(fault) = fault(bundle, key, rule, resource, subresource) else { continue };
                let Some((needed, grants)) =
                    still_missing(bundle, key, role, &fault.group, resource)
                else {
                    continue;
                };
                let kind = if key.0.is_empty() { "ClusterRole" } else { "Role" };
                let message = format!(
                    "{} in {kind} {} cannot work: {}. Blocking such an owner takes {}",
                    printable(written, 253),
                    quoted(&key.1, 253),
                    fault.why,
                    describe_role(&needed)
                );
                // No wildcard is granted on a guess.
                let grants = if resource == "*" { Vec::new() } else { grants };
                entries.push(Entry {
                    grants,
                    ..Entry::new(fault.id, Likelihood::Certain, message, Some(location.clone()))
                });
            }
        }
    }
    entries
}

fn fault(
    bundle: &Bundle,
    key: &Key,
    rule: &PolicyRule,
    resource: &str,
    subresource: &str,
) -> Option<Fault> {
    let homes = homes(bundle, resource);
    let right_group = rule.api_groups.iter().find(|group| homes.contains(&group.as_str()));
    let group = right_group.or(rule.api_groups.first())?.as_str();
    let meant = elsewhere(bundle, rule, &homes);
    let has_verb = |verb: &str| rule.verbs.iter().any(|granted| granted == verb || granted == "*");
    let is_misspelt = ["finalizer", "finalizers", "finaliser", "finalisers"]
        .contains(&subresource.to_ascii_lowercase().as_str());
    let (id, why) = match (subresource, meant) {
        ("*", _) => (
            "subresourceWildcard",
            "RBAC has no wildcard for the subresources of a resource".into(),
        ),
        ("finalizers", _) if !has_verb("update") && !has_verb("patch") => return None,
        ("finalizers", _) if !has_verb("update") => {
            ("patchWithoutUpdate", "it grants patch, and Kubernetes asks for update".into())
        }
        ("finalizers", Some(meant)) => (
            "wrongApiGroup",
            format!(
                "{} are in the API group {}, not {}",
                printable(resource, 63),
                quoted(meant, 253),
                quoted(group, 253)
            ),
        ),
        ("finalizers", None)
            if bundle.catalog.is_namespaced(group, resource) == Some(false)
                && is_confined(bundle, key) =>
        {
            (
                "roleForClusterScopedOwner",
                format!(
                    "{} are cluster-scoped, and this is granted in one namespace",
                    printable(resource, 63)
                ),
            )
        }
        ("finalizers", None) => return None,
        _ if is_misspelt => {
            ("misspeltFinalizers", "the subresource is spelt finalizers, in the plural".into())
        }
        _ => return None,
    };
    Some(Fault { id, why, group: meant.unwrap_or(group).into() })
}

/// The API groups that have `resource`, by definitions or by the bundle's other rules.
fn homes<'a>(bundle: &'a Bundle, resource: &str) -> Vec<&'a str> {
    let known = bundle.catalog.resources().filter(|known| known.1 == resource).map(|known| known.0);
    let rules = bundle
        .rbac
        .roles
        .values()
        .filter(|role| role.location.is_some())
        .flat_map(|role| &role.rules);
    let naming = rules.filter(|rule| {
        rule.resources
            .iter()
            .any(|written| written.strip_suffix("/status").unwrap_or(written) == resource)
    });
    let named = naming
        .flat_map(|rule| &rule.api_groups)
        .map(String::as_str)
        .filter(|group| *group != "*" && !is_known(bundle, group));
    known.chain(named).collect()
}

/// Whether the resources of `group` are known, so that one that is not among them does not exist.
fn is_known(bundle: &Bundle, group: &str) -> bool {
    let is_built_in =
        owner_references_policy::kinds::built_in::KUBERNETES.iter().any(|api| api.group == group);
    is_built_in
        || !group.contains('.')
        || bundle.catalog.definitions.values().any(|definition| definition.group == group)
}

/// The group that has the resource, if none of the rule's does.
fn elsewhere<'a>(bundle: &Bundle, rule: &PolicyRule, homes: &[&'a str]) -> Option<&'a str> {
    if rule.api_groups.iter().any(|group| group == "*" || homes.contains(&group.as_str())) {
        return None;
    }
    // An unknown group may well have its own `services`, so a built-in namesake is no evidence.
    let is_evidence = |home: &&str| {
        home.contains('.') && !home.ends_with(".k8s.io")
            || rule.api_groups.iter().all(|group| is_known(bundle, group))
    };
    homes.iter().copied().find(is_evidence)
}

/// The namespace and users of each binding that grants the role's rules.
fn holders<'a>(bundle: &'a Bundle, key: &'a Key) -> impl Iterator<Item = (&'a str, &'a [String])> {
    let bindings = bundle.rbac.bindings.iter().filter(|(_, binding)| binding.location.is_some());
    let granting = bindings.filter(move |(_, binding)| {
        bundle.rbac.sources(&binding.role).iter().any(|(source, _)| *source == key)
    });
    granting.map(|((namespace, _), binding)| (namespace.as_str(), binding.users.as_slice()))
}

/// Whether the role is a Role, or is bound by RoleBindings alone.
fn is_confined(bundle: &Bundle, key: &Key) -> bool {
    let namespaces: Vec<_> = holders(bundle, key).map(|(namespace, _)| namespace).collect();
    !key.0.is_empty() || (!namespaces.is_empty() && !namespaces.contains(&""))
}

/// The right that was meant and who lacks it, or `None` if another rule makes up for the dead one.
fn still_missing(
    bundle: &Bundle,
    key: &Key,
    role: &Role,
    group: &str,
    resource: &str,
) -> Option<(Access, Vec<MissingGrant>)> {
    let mut grants = Vec::new();
    for (namespace, users) in holders(bundle, key) {
        let access = bundle.finalizers(group, resource, namespace);
        grants.extend(
            users.iter().map(|user| MissingGrant { user: user.clone(), access: access.clone() }),
        );
    }
    if grants.is_empty() {
        let needed = bundle.finalizers(group, resource, &key.0);
        let anywhere = access("update", group, resource, "finalizers", "");
        let makes_up =
            needed.namespace == key.0 && role.rules.iter().any(|rule| rule.covers(&anywhere));
        return (!makes_up).then_some((needed, grants));
    }
    grants.retain(|grant| !bundle.covers(&User::with_implicit_groups(&grant.user), &grant.access));
    Some((grants.first()?.access.clone(), grants))
}
