//! Requests that no rule sees.

use serde::Deserialize;

use crate::{json::or_default, policy::request::Request};

/// Requests that are admitted without any check. In each entry, `*` matches any characters.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Exempt {
    /// Requests by these users are not checked. `*` matches any characters.
    #[serde(deserialize_with = "or_default")]
    pub users: Vec<String>,
    /// Requests by members of these groups are not checked. `*` matches any characters.
    #[serde(deserialize_with = "or_default")]
    pub groups: Vec<String>,
    /// Requests in these namespaces are not checked. `*` matches any characters. A request that has no namespace never matches.
    #[serde(deserialize_with = "or_default")]
    pub namespaces: Vec<String>,
}

impl Exempt {
    /// Whether an entry matches `request`. No user or group covers a delete by the garbage collector or the
    /// namespace controller, since an entry for all of `kube-system` would otherwise end every protection.
    pub fn matches(&self, request: &Request) -> bool {
        let covers_requester = || {
            any(&self.users, &request.user.name)
                || request.user.groups.iter().any(|group| any(&self.groups, group))
        };
        self.covers_namespace(&request.namespace)
            || (covers_requester() && !request.is_by_collector())
    }

    /// Whether an entry of `namespaces` matches.
    pub fn covers_namespace(&self, namespace: &str) -> bool {
        any(&self.namespaces, namespace)
    }
}

fn any(patterns: &[String], text: &str) -> bool {
    !text.is_empty() && patterns.iter().any(|pattern| matches_wildcard(pattern, text))
}

fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = parts.next().and_then(|prefix| text.strip_prefix(prefix)) else {
        return false;
    };
    let Some(suffix) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        match rest.split_once(part) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(suffix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_matches_any_run() {
        for (pattern, text, expected) in [
            ("a", "a", true),
            ("a", "ab", false),
            ("*", "anything", true),
            ("system:serviceaccount:*:operator", "system:serviceaccount:db:operator", true),
            ("a*a", "a", false),
            ("a**b*c", "abc", true),
            ("*b*", "ac", false),
            ("a.c", "abc", false),
        ] {
            assert_eq!(matches_wildcard(pattern, text), expected, "{pattern} on {text}");
        }
    }
}
