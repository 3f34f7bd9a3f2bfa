//! The typed tree of what holds a deletion up. `diagnosis` and `holds` build it, `advice` turns it into steps,
//! and `wording` into text.

use ownerrefs_model::snapshot::{Condition, admission::Webhook};

use crate::{
    finalizers::{Finalizer, Release},
    outages::Outage,
};

pub struct Node<'a> {
    pub cause: Cause<'a>,
    pub below: Vec<Node<'a>>,
    /// Whether this cause or one below it would outlast every grace period.
    pub is_overdue: bool,
}

/// Each `usize` is the index of an object.
pub enum Cause<'a> {
    /// Only the innermost finalizer may be removed by hand, since removing an outer one would leave the cause behind.
    Finalizer {
        object: usize,
        finalizer: Finalizer<'a>,
        awaits: Awaits,
        is_innermost: bool,
    },
    /// An object that a finalizer waits for.
    Awaited(usize, State),
    Outage(Option<Effect>, Outage),
    /// The garbage collector has work to do, and nothing is known to stop it.
    IdleCollector,
    /// A finalizer waits for no object, and has not been removed.
    IdleRemover(usize, Finalizer<'a>),
    KeptByGuard(usize),
    /// The garbage collector cannot look up the owner of the reference at `place`.
    UnresolvableOwner {
        object: usize,
        place: usize,
        has_lasting_owner: bool,
    },
    /// The pod's grace period is over, and its kubelet has not confirmed that the pod stopped.
    RunningPod {
        pod: usize,
        node: NodeState,
    },
    /// Nothing holds the terminating object.
    NoFinalizer(usize),
    /// An operator keeps creating dependents such as `newer`.
    Recreation {
        owner: usize,
        newer: usize,
        blocks_foreground: bool,
    },
    /// A mutating webhook sees the removal of a finalizer, and can undo it without an error.
    MutatingWebhook(usize, &'a Webhook),
    MissingJob,
    /// What the object's controller says is wrong.
    Condition(&'a Condition),
    WarningEvent(&'a Condition),
    /// The Namespace's condition reports a failure, at these webhooks.
    FailedDeletion(usize, Vec<&'a str>),
    /// These three are what a Namespace's conditions report of contents that were not read.
    UnexaminedKept {
        namespace: usize,
        kind: &'a str,
        name: &'a str,
    },
    UnexaminedResource(usize, &'a str),
    UnexaminedFinalizers(Vec<&'a str>),
}

#[derive(Clone, Copy)]
pub enum Awaits {
    Remover,
    Objects,
    /// This many are left.
    Contents(usize),
}

pub enum State {
    /// The object still has its reference to an owner that orphans it.
    NotReleased,
    NotDeleted(Release),
    /// The claim is meant to stay, although this volume of it was deleted.
    StillBound(usize),
    WithinGracePeriod,
    /// Each of these objects waits for the next, and the last is the first.
    InCycle(Vec<usize>),
    ShownElsewhere {
        is_overdue: bool,
    },
    Terminating,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NodeState {
    Gone,
    NotReady,
    NoKnownFault,
}

/// What an outage does to the deletion.
#[derive(Clone, Copy)]
pub enum Effect {
    RefusesDeletion,
    RefusesReferenceRemoval,
    RefusesFinalizerRemoval,
    StallsCollector,
    HidesOwner,
    HidesInstances,
    HidesKinds,
}

impl<'a> Cause<'a> {
    pub fn over(self, below: Vec<Node<'a>>) -> Node<'a> {
        let is_overdue = self.is_fault() || below.iter().any(|it| it.is_overdue);
        Node { cause: self, below, is_overdue }
    }

    pub fn alone(self) -> Node<'a> {
        self.over(Vec::new())
    }

    /// Whether someone has to act on this cause itself. The other causes only lead to a fault, or tell more of one.
    fn is_fault(&self) -> bool {
        match self {
            Self::Awaited(_, State::NotDeleted(release)) => *release != Release::Automatic,
            Self::Awaited(_, State::ShownElsewhere { is_overdue }) => *is_overdue,
            Self::Awaited(_, state) => matches!(state, State::StillBound(_) | State::InCycle(_)),
            Self::Recreation { blocks_foreground, .. } => *blocks_foreground,
            Self::Finalizer { .. }
            | Self::MissingJob
            | Self::Condition(_)
            | Self::WarningEvent(_)
            | Self::UnexaminedFinalizers(_) => false,
            _ => true,
        }
    }
}

/// Every cause in these trees, each before the causes below it.
pub fn all<'t, 'a>(nodes: &'t [Node<'a>]) -> Vec<&'t Cause<'a>> {
    nodes.iter().flat_map(|node| [&node.cause].into_iter().chain(all(&node.below))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deletion_is_overdue_only_above_a_fault() {
        let above = |cause: Cause<'static>| {
            Cause::Awaited(0, State::Terminating).over(vec![cause.alone()]).is_overdue
        };
        assert!(!above(Cause::Awaited(1, State::WithinGracePeriod)) && !above(Cause::MissingJob));
        assert!(above(Cause::IdleCollector) && above(Cause::Awaited(1, State::StillBound(0))));
    }
}
