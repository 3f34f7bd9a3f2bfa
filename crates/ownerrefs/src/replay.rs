//! Exchanges in the format of `kwctl run --replay-host-capabilities-interactions`.
//! It compares whole questions, so each is spelt exactly as the module asks it.

use owner_references_policy::{
    cluster::{Access, HostError, User},
    words::quoted,
};
use ownerrefs_offline::recorder::{Exchange, Lookup};

pub fn to_yaml(exchanges: &[Exchange]) -> String {
    if exchanges.is_empty() {
        return "[]\n".into();
    }
    let entries = exchanges.iter().map(|exchange| {
        let (request, reply) = match exchange {
            Exchange::Review(user, access, answer) => (
                review(user, access),
                answer
                    .as_ref()
                    .map(|allowed| format!(r#"{{"allowed":{allowed}}}"#))
                    .map_err(failure),
            ),
            Exchange::Lookup(asked, answer) => (
                lookup(asked),
                answer
                    .clone()
                    .map_err(|error| failure(&error))
                    .and_then(|found| found.ok_or_else(|| not_found(asked))),
            ),
        };
        let response = match reply {
            Ok(payload) => format!("type: Success\n    payload: {}", text(&payload)),
            Err(message) => format!("type: Error\n    message: {}", text(&message)),
        };
        format!(
            "- type: Exchange\n  request: |\n    {}\n  response:\n    {response}\n",
            request.join("\n    ")
        )
    });
    entries.collect()
}

fn text(text: &str) -> String {
    quoted(text, usize::MAX)
}

fn unless_empty(value: &str) -> String {
    if value.is_empty() { "null".into() } else { text(value) }
}

fn sorted<'a>(items: impl Iterator<Item = &'a str>) -> String {
    let items: std::collections::BTreeSet<_> = items.collect();
    format!("[{}]", items.into_iter().map(text).collect::<Vec<_>>().join(", "))
}

fn review(user: &User, access: &Access) -> Vec<String> {
    vec![
        "!KubernetesCanI".into(),
        "request:".into(),
        format!("  groups: {}", sorted(user.groups.iter().map(String::as_str))),
        "  resource_attributes:".into(),
        format!("    group: {}", text(&access.group)),
        format!("    name: {}", unless_empty(&access.name)),
        format!("    namespace: {}", unless_empty(&access.namespace)),
        format!("    resource: {}", text(&access.resource)),
        format!("    subresource: {}", unless_empty(&access.subresource)),
        format!("    verb: {}", text(&access.verb)),
        format!("    version: {}", unless_empty(&access.version)),
        format!("  user: {}", text(&user.name)),
        "disable_cache: false".into(),
    ]
}

fn lookup(asked: &Lookup) -> Vec<String> {
    let tag = match (&asked.name, &asked.namespace) {
        (Some(_), _) => "!KubernetesGetResource",
        (None, Some(_)) => "!KubernetesListResourceNamespace",
        (None, None) => "!KubernetesListResourceAll",
    };
    let mut lines = vec![
        tag.into(),
        format!("api_version: {}", text(&asked.api_version)),
        format!("kind: {}", text(&asked.kind)),
    ];
    lines.extend(asked.namespace.iter().map(|namespace| format!("namespace: {}", text(namespace))));
    if let Some(name) = &asked.name {
        lines.extend([format!("name: {}", text(name)), format!("disable_cache: {}", asked.fresh)]);
    }
    lines.push(format!("field_masks: {}", sorted(asked.fields.iter().copied())));
    lines
}

fn not_found(asked: &Lookup) -> String {
    format!(
        "Cannot find {}/{} named '{}'",
        asked.api_version,
        asked.kind,
        asked.name.as_deref().unwrap_or_default()
    )
}

/// Words that the module reads back as the same error.
fn failure(error: &HostError) -> String {
    match error {
        HostError::Forbidden => "the request is forbidden".into(),
        HostError::KindNotServed => "Cannot find resource".into(),
        HostError::Failed(cause) => cause.clone(),
        other => format!("{other:?}"),
    }
}
