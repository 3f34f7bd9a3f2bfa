//! One thing that a deletion would take, and that applying the manifests again does not bring back.

use ownerrefs_model::{
    report::{Finding, Id, Likelihood},
    snapshot::Graph,
};
use serde_json::Value;

use super::storage::Storage;

pub struct Loss {
    pub index: usize,
    pub what: What,
    pub outlook: Outlook,
    /// The words that follow the object's name.
    pub outcome: String,
    /// Whether only an operator's clean-up causes the loss, so that removing its finalizer by hand does not.
    pub needs_operator: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Outlook {
    /// The object goes, and its data provably stays.
    Kept,
    /// The outcome names a condition that the snapshot cannot show.
    MayBeLost,
    LikelyLost,
    Lost,
}

pub enum What {
    Storage(&'static Storage),
    Secret,
    /// A cloud resource, with the merge patch that makes its operator keep the resource.
    CloudResource(Value),
    Address,
    /// Data that no change to this object can keep.
    Other,
}

impl Loss {
    pub fn new(index: usize, what: What, outlook: Outlook, outcome: String) -> Self {
        Self { index, what, outlook, outcome, needs_operator: false }
    }

    /// Data that may be lost, and that no change to the object `index` can keep.
    pub fn possible(index: usize, outcome: String) -> Self {
        Self::new(index, What::Other, Outlook::MayBeLost, outcome)
    }

    /// This loss, if the deletion itself rests on a `condition`.
    pub fn unless(self, condition: Option<&str>) -> Self {
        let Some(condition) = condition.filter(|_| self.outlook != Outlook::Kept) else {
            return self;
        };
        let outcome = format!("{}. That holds unless {condition}", self.outcome);
        Self { outlook: Outlook::MayBeLost, outcome, ..self }
    }

    pub fn is_data(&self) -> bool {
        self.outlook != Outlook::Kept && !matches!(self.what, What::Address)
    }

    pub fn in_words(&self, graph: &Graph) -> String {
        let verdict = if self.outlook == Outlook::MayBeLost { " may be lost: it" } else { "" };
        format!("{}{verdict} {}", graph.name(self.index), self.outcome)
    }

    pub fn alarm(&self) -> &'static str {
        match (self.outlook, &self.what) {
            (Outlook::Kept, _) => "DATA KEPT",
            (Outlook::MayBeLost, _) => "MAY BE LOST",
            (_, What::Address) => "ADDRESS LOSS",
            _ => "DATA LOSS",
        }
    }

    pub fn finding(&self, graph: &Graph) -> Finding {
        let id = if matches!(self.what, What::Address) { Id::AddressLoss } else { Id::DataLoss };
        let likelihood = match self.outlook {
            Outlook::Kept => Likelihood::Possible,
            Outlook::MayBeLost | Outlook::LikelyLost => Likelihood::Likely,
            Outlook::Lost => Likelihood::Certain,
        };
        graph.finding(self.index, id, likelihood, self.in_words(graph))
    }
}
