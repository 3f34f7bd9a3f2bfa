//! What there is to say about a write, beside the policy's own findings.

use std::fmt;

use ownerrefs_model::{
    manifest::{Document, Location},
    report::Finding,
};

#[derive(Default)]
pub struct Remarks {
    /// Why the write is admitted, if the policy had nothing to check or a warning foretells harm.
    pub reason: Option<String>,
    /// What will go wrong even if the policy admits the write, as far as the input proves it.
    pub warnings: Vec<Finding>,
    /// A note changes no verdict.
    pub notes: Vec<Note>,
    /// The worst that a warning foretells.
    pub(crate) harm: Option<Harm>,
}

impl Remarks {
    pub(crate) fn warn(&mut self, harm: Harm, warning: Finding) {
        self.harm = self.harm.max(Some(harm));
        self.warnings.push(warning);
    }
}

/// From the least to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Harm {
    BadReference,
    Deleted,
    Rejected,
}

/// What was assumed, could not be read, or looks like a slip in the input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    /// The place in the input that it is about.
    pub location: Option<Location>,
    pub message: String,
}

impl Note {
    /// A note for each entry of a list that seems to have swallowed the next entry.
    pub fn of_repeats(document: &Document) -> impl Iterator<Item = Self> {
        let message = "this key repeats an earlier one, so kubectl drops the earlier value: is a `-` missing before a new entry?";
        let at = |line: &usize| Some(Location { line: *line, ..document.location.clone() });
        let lines = document.repeats.iter().take(3);
        lines.map(move |line| Self { location: at(line), message: message.into() })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.location.iter().try_for_each(|location| write!(f, "{location}: "))?;
        f.write_str(&self.message)
    }
}
