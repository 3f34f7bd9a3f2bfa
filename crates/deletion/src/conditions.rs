//! What the namespace controller has written into a terminating Namespace's conditions. Only names
//! are taken from their messages, which can quote anything.

use ownerrefs_model::snapshot::details::Namespace;

fn message<'a>(namespace: &'a Namespace, condition: &str) -> Option<&'a str> {
    let found =
        namespace.conditions.iter().find(|it| it.r#type == condition && it.status == "True")?;
    Some(found.message.as_deref().unwrap_or_default())
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|c| c.is_ascii_alphanumeric() || b".-".contains(&c))
}

/// The `apiVersion`s whose discovery failed.
pub fn silent_apis(namespace: &Namespace) -> Vec<&str> {
    let words = message(namespace, "NamespaceDeletionDiscoveryFailure").unwrap_or_default();
    let is_version = |text: &str| {
        is_name(text)
            && text.strip_prefix('v').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut apis: Vec<_> = words.split([' ', ',', ':']).collect();
    apis.retain(|word| {
        word.split_once('/').is_some_and(|(group, version)| is_name(group) && is_version(version))
    });
    apis.sort_unstable();
    apis.dedup();
    apis
}

/// `None` unless deleting some contents failed. Otherwise the admission webhooks that the failure names.
pub fn failed_deletion(namespace: &Namespace) -> Option<Vec<&str>> {
    let after = message(namespace, "NamespaceDeletionContentFailure")?.split("webhook \"").skip(1);
    let mut webhooks: Vec<_> = after.filter_map(|rest| Some(rest.split_once('"')?.0)).collect();
    webhooks.retain(|name| is_name(name));
    webhooks.sort_unstable();
    webhooks.dedup();
    Some(webhooks)
}

/// The resources that are left, as kubectl takes them.
pub fn remaining(namespace: &Namespace) -> Vec<&str> {
    let counts = message(namespace, "NamespaceContentRemaining").unwrap_or_default().split(" has ");
    let names = counts.filter_map(|before| before.rsplit(' ').next());
    names.filter(|it| is_name(it) && it.contains('.')).map(|it| it.trim_end_matches('.')).collect()
}

/// The kind and name of each object that the deletion guard has refused to the namespace controller.
pub fn protected(namespace: &Namespace) -> Vec<(&str, &str)> {
    let failure = message(namespace, "NamespaceDeletionContentFailure").unwrap_or_default();
    let refused = failure.match_indices("\" is protected, and ").filter_map(|(end, _)| {
        let (before, name) = failure[..end].rsplit_once(" \"")?;
        Some((before.rsplit(' ').next()?, name))
    });
    refused.filter(|(kind, name)| is_name(kind) && is_name(name)).collect()
}

/// The finalizers on what is left.
pub fn finalizers(namespace: &Namespace) -> Vec<&str> {
    let counts = message(namespace, "NamespaceFinalizersRemaining").unwrap_or_default();
    let words: Vec<_> = counts.split(' ').collect();
    let counted = words.windows(3).filter(|it| it[1] == "in" && it[2].parse::<u64>().is_ok());
    counted.map(|it| it[0]).filter(|name| name.split('/').all(is_name)).collect()
}

#[cfg(test)]
mod tests {
    use ownerrefs_model::snapshot::details::Condition;

    use super::*;

    #[test]
    fn names_are_read_from_the_controllers_messages() {
        let conditions = [
            (
                "NamespaceDeletionDiscoveryFailure",
                "Discovery failed for some groups, 2 failing: unable to retrieve the complete list of server APIs: \
                a.example/v1: stale GroupVersion discovery: a.example/v1, b.example/v1beta1: read/write failed",
            ),
            (
                "NamespaceDeletionContentFailure",
                "Failed to delete all resource types, 1 remaining: admission webhook \"keep.example\" denied the request: no",
            ),
            (
                "NamespaceContentRemaining",
                "Some resources are remaining: herds.farm.example has 1 resource instances, pods. has 2 resource instances",
            ),
        ];
        let conditions = conditions.map(|(name, message)| Condition {
            r#type: name.into(),
            status: "True".into(),
            reason: None,
            message: Some(message.into()),
        });
        let namespace = Namespace { finalizers: None, conditions: conditions.into() };
        assert_eq!(silent_apis(&namespace), ["a.example/v1", "b.example/v1beta1"]);
        assert_eq!(failed_deletion(&namespace).unwrap(), ["keep.example"]);
        assert_eq!(remaining(&namespace), ["herds.farm.example", "pods"]);
    }
}
