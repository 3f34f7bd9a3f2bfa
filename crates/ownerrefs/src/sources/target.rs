//! The `TYPE/NAME` of the command line.

use anyhow::{Result, bail, ensure};
use owner_references_policy::text::quoted;
use ownerrefs_model::kinds::{Kinds, Served, names::ALIASES};

pub struct Target {
    pub type_name: String,
    pub name: String,
}

impl Target {
    /// Reads `TYPE/NAME...`, or `TYPE NAME...`.
    pub fn parse_all(words: &[String]) -> Result<Vec<Self>> {
        match words {
            [kind, names @ ..] if !kind.contains('/') && !names.is_empty() => {
                names.iter().map(|name| Self::parse(&[kind.clone(), name.clone()])).collect()
            }
            _ => words.chunks(1).map(Self::parse).collect(),
        }
    }

    /// Reads `TYPE/NAME`, or `TYPE NAME`.
    pub fn parse(words: &[String]) -> Result<Self> {
        let joined = words.join("/");
        let (type_name, name) = joined.split_once('/').unwrap_or_default();
        ensure!(
            !type_name.is_empty() && !name.is_empty() && !name.contains('/'),
            "expected TYPE/NAME, such as deployment/web, and found {}",
            quoted(&words.join(" "), 320)
        );
        Ok(Self { type_name: type_name.into(), name: name.into() })
    }

    /// The kinds that the type can mean, of which there is at least one.
    pub(super) fn kinds(&self, kinds: &Kinds, knower: &str) -> Result<Vec<Served>> {
        let stored = kinds.called(&self.type_name).into_iter().filter_map(|served| {
            match ALIASES.iter().find(|it| (it.0, it.1) == (&*served.group, &*served.resource)) {
                Some((.., resource)) => kinds.called(resource).into_iter().next(),
                None => Some(served),
            }
        });
        match stored.cloned().collect::<Vec<_>>() {
            none if none.is_empty() => {
                bail!("there is no resource type {} in {knower}", quoted(&self.type_name, 320))
            }
            found => Ok(found),
        }
    }

    pub(super) fn in_words(&self, served: &Served, namespace: Option<&str>) -> String {
        let place = namespace.map(|namespace| format!(" in namespace {}", quoted(namespace, 63)));
        format!("{} {}{}", served.full_name(), quoted(&self.name, 253), place.unwrap_or_default())
    }
}
