//! Roles and bindings, as manifests or a cluster have them. The `authorizer` evaluates them.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::cluster::Access;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    manifest::{self, Document, Error, Location, entries},
    selector::{Labels, Selector},
};

pub const GROUP: &str = "rbac.authorization.k8s.io";

pub const SERVICE_ACCOUNT_PREFIX: &str = "system:serviceaccount:";
/// The roles and bindings that kube-apiserver creates at start-up. A test compares them with a real server's.
const DEFAULTS: &str = include_str!("../default-rbac.json");

/// A namespace and a name. The namespace is empty for a cluster-wide object.
pub type Key = (String, String);

#[derive(Debug, Clone, Default)]
pub struct PolicyRule {
    pub verbs: Vec<String>,
    pub api_groups: Vec<String>,
    pub resources: Vec<String>,
    pub resource_names: Vec<String>,
    pub line: Option<usize>,
}

/// Whether a rule's `list` has the `wanted` entry, or the wildcard.
pub fn has(list: &[String], wanted: &str) -> bool {
    list.iter().any(|entry| entry == "*" || entry == wanted)
}

impl PolicyRule {
    /// Whether the rule grants `access`, wherever it is bound.
    pub fn allows(&self, access: &Access) -> bool {
        self.covers(access)
            && (self.resource_names.is_empty() || self.resource_names.contains(&access.name))
    }

    pub fn has_verb(&self, verb: &str) -> bool {
        has(&self.verbs, verb)
    }

    /// Whether the rule grants `access` for at least one name.
    pub fn covers(&self, access: &Access) -> bool {
        let subresource = &access.subresource;
        // `*/finalizers` is a wildcard. `deployments/*` is not.
        let on_any_resource = |entry: &String| {
            !subresource.is_empty() && entry.strip_prefix("*/") == Some(subresource)
        };
        self.has_verb(&access.verb)
            && has(&self.api_groups, &access.group)
            && (has(&self.resources, &access.rbac_resource())
                || self.resources.iter().any(on_any_resource))
    }
}

#[derive(Debug, Clone)]
pub struct Role {
    /// The role's own rules. Kubernetes overwrites the rules of an aggregated role.
    pub rules: Vec<PolicyRule>,
    /// `None` for a default role.
    pub location: Option<Location>,
    labels: Labels,
    aggregates: Option<Vec<Selector>>,
}

impl Role {
    /// Whether both roles list the same rules, wherever the rules are written.
    pub fn has_same_rules(&self, other: &Self) -> bool {
        fn contents(rule: &PolicyRule) -> [&[String]; 4] {
            [&rule.verbs, &rule.api_groups, &rule.resources, &rule.resource_names]
        }
        self.rules.iter().map(contents).eq(other.rules.iter().map(contents))
    }
}

#[derive(Debug, Clone)]
pub struct Binding {
    pub role: Key,
    /// The users, ServiceAccounts included.
    pub users: Vec<String>,
    pub groups: Vec<String>,
    /// `None` for a default binding.
    pub location: Option<Location>,
}

#[derive(Debug, Clone, Default)]
pub struct Rbac {
    pub roles: BTreeMap<Key, Role>,
    pub bindings: BTreeMap<Key, Binding>,
}

impl Rbac {
    /// The default roles and bindings of Kubernetes.
    pub fn built_in() -> Self {
        let mut rbac = Self::default();
        manifest::read_objects("default-rbac.json", DEFAULTS.as_bytes(), |it| rbac.add(&it, ""))
            .expect("a test reads the defaults");
        rbac.roles.values_mut().for_each(|role| role.location = None);
        rbac.bindings.values_mut().for_each(|binding| binding.location = None);
        rbac
    }

    /// Adds a role or binding, replacing one of the same name. Other objects are passed over.
    pub fn add(&mut self, document: &Document, default_namespace: &str) -> Result<(), Error> {
        let kind = document.text("/kind");
        let namespace = match kind {
            _ if !document.is(GROUP, kind) => return Ok(()),
            "Role" | "RoleBinding" => document.namespace_or(default_namespace),
            "ClusterRole" | "ClusterRoleBinding" => "",
            _ => return Ok(()),
        };
        let name = match document.parse::<Option<String>>("/metadata/name")? {
            Some(name) => name,
            None if !document.text("/metadata/generateName").is_empty() => {
                document.location.to_string()
            }
            None => return Err(document.location.error(format!("a {kind} needs `metadata.name`"))),
        };
        let key = (namespace.to_owned(), name);
        if kind.ends_with("Binding") {
            self.bindings.insert(key, binding(document, namespace, default_namespace)?);
        } else {
            self.roles.insert(key, role(document)?);
        }
        Ok(())
    }

    /// The roles whose rules make up the role `key`: that role itself, or all the roles that it aggregates.
    pub fn sources(&self, key: &Key) -> Vec<(&Key, &Role)> {
        let (mut sources, mut seen) = (Vec::new(), BTreeSet::new());
        let mut pending = Vec::from_iter(self.roles.get_key_value(key));
        while let Some((key, role)) = pending.pop() {
            let Some(selectors) = role.aggregates.as_ref().filter(|_| key.0.is_empty()) else {
                sources.push((key, role));
                continue;
            };
            let cluster_roles =
                self.roles.iter().take_while(|((namespace, _), _)| namespace.is_empty());
            let selected = cluster_roles.filter(|(_, other)| {
                selectors.iter().any(|selector| selector.matches(&other.labels))
            });
            pending.extend(selected.filter(|(key, _)| seen.insert(*key)));
        }
        sources
    }
}

/// Why today's API server would refuse to store a role or a binding.
pub fn rejection(document: &Document) -> Option<&'static str> {
    let is_empty = |list: &Value| entries(list).next().is_none();
    let is_default_or =
        |value: &Value, group: &str| value.as_str().is_none_or(|it| it.is_empty() || it == group);
    let has_wrong_group = |it: &Value| {
        !is_default_or(&it["apiGroup"], if it["kind"] == "ServiceAccount" { "" } else { GROUP })
    };
    let (rules, kind) = (|| entries(document.at("/rules")), document.text("/kind"));
    let (of_resources, of_urls): (Vec<_>, Vec<_>) =
        rules().partition(|it| is_empty(&it["nonResourceURLs"]));
    if !document.is(GROUP, kind) {
        None
    } else if document.text("/apiVersion") != "rbac.authorization.k8s.io/v1" {
        Some("only rbac.authorization.k8s.io/v1 is served")
    } else if !is_default_or(document.at("/roleRef/apiGroup"), GROUP) {
        Some("roleRef.apiGroup must be rbac.authorization.k8s.io")
    } else if entries(document.at("/subjects")).any(has_wrong_group) {
        Some("a subject's apiGroup must be empty, or rbac.authorization.k8s.io for a User or Group")
    } else if rules().any(|it| is_empty(&it["verbs"])) {
        Some("each rule needs verbs")
    } else if of_resources.iter().any(|it| is_empty(&it["apiGroups"]) || is_empty(&it["resources"]))
    {
        Some("each rule needs apiGroups and resources")
    } else if of_urls.iter().any(|it| kind == "Role" || !is_empty(&it["resources"])) {
        Some("nonResourceURLs need a rule of their own, in a ClusterRole")
    } else {
        None
    }
}

fn role(document: &Document) -> Result<Role, Error> {
    // Go reads `null` as an empty string, and charts rely on that for the core group.
    type Strings = Option<Vec<Option<String>>>;
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Written {
        verbs: Strings,
        api_groups: Strings,
        resources: Strings,
        resource_names: Strings,
    }

    let strings =
        |list: Strings| list.into_iter().flatten().map(Option::unwrap_or_default).collect();
    let rules = document.or_default::<Vec<Option<Written>>>("/rules")?.into_iter();
    let rules = rules.map(Option::unwrap_or_default).enumerate().map(|(index, rule)| PolicyRule {
        verbs: strings(rule.verbs),
        api_groups: strings(rule.api_groups),
        resources: strings(rule.resources),
        resource_names: strings(rule.resource_names),
        line: document.rule_lines.get(index).copied(),
    });
    Ok(Role {
        rules: rules.collect(),
        location: Some(document.location.clone()),
        labels: document.or_default("/metadata/labels")?,
        aggregates: document.parse("/aggregationRule/clusterRoleSelectors")?,
    })
}

/// `assumed` is the namespace of a ServiceAccount for which the binding gives none.
fn binding(document: &Document, namespace: &str, assumed: &str) -> Result<Binding, Error> {
    #[derive(Deserialize)]
    struct Subject {
        kind: SubjectKind,
        name: String,
        namespace: Option<String>,
    }
    #[derive(Deserialize)]
    enum SubjectKind {
        User,
        Group,
        ServiceAccount,
    }

    let role_namespace = match document.text("/roleRef/kind") {
        "ClusterRole" => "",
        "Role" if !namespace.is_empty() => namespace,
        _ => {
            let cause = "`roleRef.kind` must be ClusterRole, or Role in a RoleBinding";
            return Err(document.error_at("/roleRef/kind", cause));
        }
    };
    let role = (role_namespace.into(), document.parse("/roleRef/name")?);
    let (mut users, mut groups) = (Vec::new(), Vec::new());
    for subject in document.or_default::<Vec<Subject>>("/subjects")? {
        match subject.kind {
            SubjectKind::User => users.push(subject.name),
            SubjectKind::Group => groups.push(subject.name),
            SubjectKind::ServiceAccount => {
                // In a ClusterRoleBinding, an installer such as Kustomize or OLM fills the namespace in.
                let stated = [subject.namespace.as_deref().unwrap_or_default(), namespace];
                let namespace = stated.into_iter().find(|it| !it.is_empty()).unwrap_or(assumed);
                users.push(format!("{SERVICE_ACCOUNT_PREFIX}{namespace}:{}", subject.name));
            }
        }
    }
    Ok(Binding { role, users, groups, location: Some(document.location.clone()) })
}
