//! Counts what was not read, and says so in a few lines.

use std::collections::{BTreeMap, BTreeSet};

use ownerrefs_model::words::counted;

#[derive(Default)]
pub struct Notes {
    pub notable: Vec<String>,
    /// Nearly every repository has these, so they are printed only on request.
    pub routine: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Unreadable,
    RbacTemplate,
    BrokenLink,
    Template,
    Patch,
    PreRelease,
    Fixture,
    Ignored,
    NoObject,
}

#[derive(Default)]
pub struct Skipped {
    by_reason: BTreeMap<Reason, Vec<String>>,
    files: BTreeSet<String>,
}

impl Skipped {
    /// `place` is a location, followed by the cause if the file is unreadable.
    pub fn add(&mut self, reason: Reason, file: &str, place: String, is_whole_file: bool) {
        self.by_reason.entry(reason).or_default().push(place);
        if is_whole_file {
            self.files.insert(file.into());
        }
    }

    pub fn file(&mut self, reason: Reason, file: &str) {
        self.add(reason, file, file.into(), true);
    }

    pub fn files(&self) -> usize {
        self.files.len()
    }

    pub fn add_to(&self, Notes { notable, routine }: &mut Notes) {
        for (reason, places) in &self.by_reason {
            let may_hide_rbac = matches!(reason, Reason::Unreadable | Reason::RbacTemplate);
            let notes = if may_hide_rbac { &mut *notable } else { &mut *routine };
            let (why, shown) = match reason {
                // These may be manifests with a mistake, so more of them are named.
                Reason::Unreadable => ("it could not be read", 5),
                Reason::RbacTemplate => ("it is a template, though it holds RBAC", 1),
                Reason::BrokenLink => ("it is a broken link", 1),
                Reason::Template => ("it is a template", 1),
                Reason::Patch => ("it is a patch", 1),
                Reason::PreRelease => ("it is a pre-release, and its release is beside it", 1),
                Reason::Fixture => ("it is in a folder for tests or vendored code", 1),
                Reason::Ignored => ("a .gitignore excludes it", 1),
                Reason::NoObject => ("it has no apiVersion and kind", 1),
            };
            notes.extend(
                places.iter().take(shown).map(|place| format!("{place}: skipped, since {why}")),
            );
            if let Some(last) = notes.last_mut().filter(|_| places.len() > shown) {
                *last += &format!(" (as with {})", counted(places.len() - shown, "other"));
            }
        }
    }
}
