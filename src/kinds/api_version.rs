//! The one place where an `apiVersion` is taken apart.

/// As Kubernetes parses it: either part may be empty, and only a second slash is invalid.
fn parse(api_version: &str) -> Option<(&str, &str)> {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    (!version.contains('/')).then_some((group, version))
}

/// The group and version of an `apiVersion`, or `None` if it is not one.
pub fn split_api_version(api_version: &str) -> Option<(&str, &str)> {
    parse(api_version).filter(|(_, version)| !version.is_empty())
}

/// The API group of an `apiVersion`. An invalid one is returned whole, and so equals no group.
pub fn group_of(api_version: &str) -> &str {
    parse(api_version).map_or(api_version, |(group, _)| group)
}

/// The group and version in which Kubernetes looks for the kind of an owner. With an empty version
/// or `__internal`, it looks in every version of the group.
pub fn owner_api(api_version: &str) -> Option<(&str, Option<&str>)> {
    let (group, version) = parse(api_version)?;
    Some((group, Some(version).filter(|version| !matches!(*version, "" | "__internal"))))
}

/// `group/version`, or the version alone for the core group.
pub fn join_api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.into() } else { format!("{group}/{version}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_api_versions_mean_what_they_mean_to_kubernetes() {
        for (api_version, expected) in [
            ("apps/v1", Some(("apps", Some("v1")))),
            ("/v1", Some(("", Some("v1")))),
            ("apps", Some(("", Some("apps")))),
            ("apps/", Some(("apps", None))),
            ("apps/__internal", Some(("apps", None))),
            ("", Some(("", None))),
            ("/", Some(("", None))),
            ("__internal", Some(("", None))),
            ("a/b/c", None),
        ] {
            assert_eq!(owner_api(api_version), expected, "{api_version}");
        }
        assert_eq!(["v1", "apps/v1", "apps/v1/x"].map(group_of), ["", "apps", "apps/v1/x"]);
    }
}
