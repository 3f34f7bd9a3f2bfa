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

/// Endings of English nouns that code generators or people inflect in another way.
const IRREGULAR: [(&str, &str); 18] = [
    ("child", "children"),
    ("ex", "ices"),
    ("f", "ves"),
    ("fe", "ves"),
    ("foot", "feet"),
    ("goose", "geese"),
    ("is", "es"),
    ("ix", "ices"),
    ("ma", "mata"),
    ("man", "men"),
    ("o", "oes"),
    ("ouse", "ice"),
    ("ox", "oxen"),
    ("person", "people"),
    ("rion", "ria"),
    ("s", "ses"),
    ("um", "a"),
    ("us", "i"),
];

/// The likeliest plurals of a kind after the conventional one: a few at most.
pub(crate) fn other_plurals(kind: &str) -> Vec<String> {
    let (kind, conventional) = (kind.to_ascii_lowercase(), conventional_plural(kind));
    let irregular = IRREGULAR
        .iter()
        .filter_map(|(ending, plural)| Some([kind.strip_suffix(ending)?, plural].concat()));
    let mut plurals = Vec::new();
    for plural in irregular.chain([format!("{kind}s"), kind.clone()]) {
        if plural != conventional && !plurals.contains(&plural) {
            plurals.push(plural);
        }
    }
    plurals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn irregular_nouns_are_among_the_other_plurals() {
        assert_eq!(other_plurals("Mouse"), ["mice", "mouse"]);
        assert_eq!(other_plurals("Redis"), ["redes", "rediss", "redis"]);
        assert_eq!(other_plurals("SearchIndex"), ["searchindices", "searchindexs", "searchindex"]);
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
