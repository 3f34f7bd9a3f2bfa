//! The smallest roles and bindings that supply missing grants.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::cluster::Access;
use serde::Serialize;
use serde_json::{Value, json};
use serde_saphyr::FlowSeq;

use crate::{
    manifest,
    rbac::{GROUP, SERVICE_ACCOUNT_PREFIX},
};

/// How the name of each printed role and binding starts.
pub const NAME_PREFIX: &str = "ownerrefs-";

/// Marks the roles and bindings, so that they can be found and removed.
const LABEL: &str = "owner-references-policy/generated-by";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Role<'a> {
    api_version: &'a str,
    kind: &'a str,
    metadata: &'a Value,
    rules: Vec<PolicyRule<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PolicyRule<'a> {
    api_groups: FlowSeq<Vec<&'a str>>,
    resources: FlowSeq<&'a BTreeSet<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_names: Option<FlowSeq<[&'a str; 1]>>,
    verbs: FlowSeq<Vec<&'a str>>,
}

/// Resources by API group, verb and the name of one object, which is empty for all.
type Rules<'a> = BTreeMap<[&'a str; 3], BTreeSet<String>>;

/// YAML with one role and one binding for each user and namespace. Empty if nothing is missing.
pub fn to_yaml<'a>(missing: impl IntoIterator<Item = (&'a str, &'a Access)>) -> String {
    let mut missing: Vec<_> = missing.into_iter().collect();
    // Wider grants come first, since a wider grant makes the same grant for a namespace or a name needless.
    missing.sort_by_key(|(_, access)| (!access.namespace.is_empty(), !access.name.is_empty()));
    let mut roles: BTreeMap<(&str, &str), Rules> = BTreeMap::new();
    for (user, access) in missing {
        let Access { group, verb, namespace, name, .. } = access;
        let resource = access.rbac_resource();
        let is_granted = |namespace: &str, name: &str| {
            let rules = roles.get(&(user, namespace));
            let resources = rules.and_then(|rules| rules.get(&[group.as_str(), verb, name]));
            resources.is_some_and(|resources| resources.contains(&resource))
        };
        if !(is_granted("", "") || is_granted("", name) || is_granted(namespace, "")) {
            let rules = roles.entry((user, namespace)).or_default();
            rules.entry([group, verb, name]).or_default().insert(resource);
        }
    }
    roles.iter().map(|(&holder, rules)| role_and_binding(holder, rules)).collect()
}

fn role_and_binding((user, namespace): (&str, &str), rules: &Rules) -> String {
    let rules = rules.iter().map(|(&[group, verb, name], resources)| PolicyRule {
        api_groups: FlowSeq(vec![group]),
        resources: FlowSeq(resources),
        resource_names: (!name.is_empty()).then_some(FlowSeq([name])),
        verbs: FlowSeq(vec![verb]),
    });
    let rules: Vec<_> = rules.collect();
    let name = role_name(user, &json!(rules).to_string());
    let kind = if namespace.is_empty() { "ClusterRole" } else { "Role" };
    let mut metadata = json!({"name": name, "labels": {LABEL: "ownerrefs"}});
    if !namespace.is_empty() {
        metadata["namespace"] = namespace.into();
    }
    let account = user.strip_prefix(SERVICE_ACCOUNT_PREFIX);
    let subject = match account.and_then(|account| account.split_once(':')) {
        Some((namespace, name)) => {
            json!({"kind": "ServiceAccount", "name": name, "namespace": namespace})
        }
        None => json!({"apiGroup": GROUP, "kind": "User", "name": user}),
    };
    let api_version = format!("{GROUP}/v1");
    let role = Role { api_version: &api_version, kind, metadata: &metadata, rules };
    let binding = json!({
        "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
        "roleRef": {"apiGroup": GROUP, "kind": kind, "name": name}, "subjects": [subject],
    });
    format!("---\n{}---\n{}", manifest::to_yaml(&role), manifest::to_yaml(&binding))
}

/// The name depends on the rules, so that applying a second fix does not overwrite the first.
fn role_name(user: &str, rules: &str) -> String {
    // FNV-1a, because the standard library's hash may change between releases.
    let hash = user
        .bytes()
        .chain(rules.bytes())
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let short = user.rsplit(':').next().unwrap_or(user).chars().take(40);
    let slug: String = short
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' })
        .collect();
    format!("{NAME_PREFIX}{slug}-{hash:08x}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Manifests, write::requester};

    fn finalizers(resource: &str, namespace: &str) -> Access {
        crate::kinds::GroupResource::new("", resource).access("update", "finalizers", namespace)
    }

    #[test]
    fn grants_are_merged_and_none_is_repeated() {
        let missing = [
            finalizers("pods", "a"),
            finalizers("secrets", "a"),
            finalizers("pods", "a"),
            finalizers("services", "b"),
            finalizers("services", ""),
        ];
        let documents = testkit::documents(&to_yaml(missing.iter().map(|access| ("u", access))));
        let kinds: Vec<_> =
            documents.iter().map(|document| testkit::text(&document["kind"])).collect();
        assert_eq!(kinds, ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]);
        assert_eq!(
            documents[2]["rules"],
            testkit::yaml(
                r#"[{apiGroups: [""], resources: [pods/finalizers, secrets/finalizers], verbs: [update]}]"#
            )
        );
    }

    #[test]
    fn names_stay_text() {
        for user in ["no", "a\"\n  - kind: Group\n    name: b", "system:serviceaccount:1:on"] {
            let access = finalizers("pods", "010");
            let mut cluster = Manifests::new("default");
            cluster.read("fix", to_yaml([(user, &access)]).as_bytes()).unwrap();
            assert!(cluster.rbac.allows(&requester(user, &[]), &access), "{user}");
            assert!(!cluster.rbac.allows(&requester("c", &["b".into()]), &access), "{user}");
        }
    }
}
