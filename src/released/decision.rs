//! Runs the first six rules.

use super::{Request, Settings, finding::Finding};
pub use crate::policy::decision::{Effect, Repair};
use crate::{cluster::Cluster, policy};

/// The outcome of a request.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Decision {
    /// Every finding with its effect, in the order of the rules.
    pub findings: Vec<(Effect, Finding)>,
    /// The changes to `blockOwnerDeletion`, in order. Empty if the request is refused.
    pub repairs: Vec<Repair>,
}

impl Decision {
    /// Whether the request is admitted.
    pub fn is_allowed(&self) -> bool {
        self.with(Effect::Deny).next().is_none()
    }

    /// The findings that have `effect`.
    pub fn with(&self, effect: Effect) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |(has, _)| *has == effect).map(|(_, finding)| finding)
    }

    /// The repairs as a JSON Patch, if there are any.
    pub fn json_patch(&self) -> Option<String> {
        policy::Decision::from(self).json_patch()
    }
}

impl From<&Decision> for policy::Decision {
    fn from(Decision { findings, repairs }: &Decision) -> Self {
        let findings = findings.iter().map(|(effect, finding)| (*effect, finding.into()));
        Self { findings: findings.collect(), repairs: repairs.clone() }
    }
}

/// Decides on a request.
pub async fn evaluate<C: Cluster>(request: &Request, settings: &Settings, cluster: &C) -> Decision {
    let decision = policy::evaluate(&request.into(), &settings.into(), cluster).await;
    let findings = decision.findings.into_iter();
    let findings = findings.filter_map(|(effect, finding)| Some((effect, Finding::of(finding)?)));
    Decision { findings: findings.collect(), repairs: decision.repairs }
}
