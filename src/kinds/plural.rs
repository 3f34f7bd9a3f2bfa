//! The plural that a kind most likely has.

/// The resource name that code generators give a kind, irregular nouns apart.
pub fn conventional_plural(kind: &str) -> String {
    let kind = kind.to_ascii_lowercase();
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| kind.ends_with(ending));
    if ends_with(&["ss", "us", "is", "as", "os", "ns", "x", "z", "ch", "sh"])
        && !ends_with(&["ions"])
    {
        kind + "es"
    } else if kind.ends_with('s') {
        kind
    } else if let Some(stem) = kind.strip_suffix('y')
        && !stem.ends_with(['a', 'e', 'i', 'o', 'u'])
    {
        format!("{stem}ies")
    } else {
        kind + "s"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::built_in;

    #[test]
    fn matches_every_kind_of_kubernetes() {
        for kind in built_in::KUBERNETES.iter().flat_map(|api| api.kinds) {
            assert_eq!(conventional_plural(kind.kind), kind.resource);
        }
    }

    #[test]
    fn matches_well_known_custom_resources() {
        for (kind, plural) in [
            ("Prometheus", "prometheuses"),
            ("Gateway", "gateways"),
            ("Elasticsearch", "elasticsearches"),
            ("DNS", "dnses"),
            ("ClusterPolicy", "clusterpolicies"),
            ("SecurityContextConstraints", "securitycontextconstraints"),
            ("Sandbox", "sandboxes"),
        ] {
            assert_eq!(conventional_plural(kind), plural);
        }
    }
}
