//! What every rule is made of, and what several rules use.

pub mod garbage_collector;
pub(super) mod owner_rights;
pub(super) mod stored;
#[cfg(test)]
pub(super) mod testing;

pub(super) use crate::{
    cluster::Cluster,
    policy::{
        finding::{Cause, Effect, Finding, Subject},
        request::{Operation, Request, repair::Repair},
        settings::{Mode, Settings},
        words::Wording,
    },
};
use crate::{
    cluster::{Access, Answer, Inquiry},
    kinds::{Resolution, Resolver},
    policy::finding::Grant,
};

pub(super) type Objection = (Subject, Cause);

/// Turns a rule's findings with [`Effect::Mutate`] into repairs.
type PlanRepairs = fn(&Request, &[&Finding]) -> Vec<Repair>;

/// All of a rule but its `check`, which is generic and so cannot be a field.
pub(crate) struct Definition {
    /// The name of the rule's folder, in camel case.
    pub id: &'static str,
    /// What it objects to, for the docs and the schemas.
    pub summary: &'static str,
    pub default: Mode,
    /// The requests that it is shown. Every engine's webhooks and policies follow from this.
    pub operations: &'static [Operation],
    /// The rule is skipped where the API server discards changes to this field.
    pub reads: Field,
    /// Whether to run `check`. It is asked of each such request, so it must be cheap.
    pub applies: fn(&Request, &Settings) -> bool,
    /// Set for a rule that takes `mutate`.
    pub plan_repairs: Option<PlanRepairs>,
    /// If so, the rule only warns while `blockOwnerDeletion` is `mutate`.
    pub is_cured_by_repair: bool,
    /// If not, the rule can also judge a stored object, which nobody is writing.
    pub needs_requester: bool,
    /// What follows "could not check". `None` for a finding that the rule never makes.
    pub topic: fn(Wording, &Finding) -> Option<String>,
    /// The sentence for a finding. `None` for one that the rule never makes.
    pub sentence: fn(Wording, Effect, &Finding) -> Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum Field {
    OwnerReferences,
    Finalizers,
    Spec,
    /// The whole of a deleted object.
    Object,
}

pub(crate) struct Context<'a, C> {
    pub request: &'a Request,
    pub settings: &'a Settings,
    pub inquiry: Inquiry<'a, C>,
    pub kinds: Resolver<'a>,
    /// Those of the rules that ran earlier.
    pub repairs: Vec<Repair>,
}

impl<'a, C: Cluster> Context<'a, C> {
    pub fn new(request: &'a Request, settings: &'a Settings, cluster: &'a C) -> Self {
        let kinds = Resolver::new(&settings.owner_kinds, settings.list_crds());
        Self { request, settings, inquiry: Inquiry::new(cluster), kinds, repairs: Vec::new() }
    }

    pub(super) async fn resolve(&mut self, api_version: &str, kind: &str) -> Answer<Resolution> {
        self.kinds.resolve(&mut self.inquiry, api_version, kind).await
    }

    /// An objection to `subject`, unless the requester may do `access`.
    pub(super) async fn require(&mut self, access: Access, subject: Subject) -> Vec<Objection> {
        let user = &self.request.user;
        let cause = match self.inquiry.may(user, &access).await {
            Ok(true) => return Vec::new(),
            Ok(false) => Cause::NotPermitted(Box::new(Grant::new(&user.name, access))),
            Err(unanswered) => unanswered.into(),
        };
        vec![(subject, cause)]
    }
}
