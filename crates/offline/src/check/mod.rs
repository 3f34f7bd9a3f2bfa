//! What `ownerrefs check` and the playground say about one write, beside the policy's verdict.

mod files;
mod owners;

use owner_references_policy::{
    Cluster, Decision, Request, Settings, cluster::User, kinds::Mapping, policy,
};
use ownerrefs_check as current;
pub use ownerrefs_check::{Note, review_in, service_accounts};
pub use ownerrefs_model::words::{named, some_of};
use ownerrefs_model::{
    manifest::{Error, Source},
    rbac::Rbac,
    recorder::Exchange,
};
use serde_json::Value;

pub use self::{
    files::Files,
    owners::{Found, Owners, StoredObject},
};

/// A write as someone describes it.
pub struct Input<'a, 'b> {
    /// The object to store, or an AdmissionReview.
    pub object: &'a Source,
    /// The stored object, if this is an update.
    pub old: Option<&'b Source>,
    /// Who writes. An AdmissionReview keeps its own requester if the name is empty.
    pub user: &'b User,
    /// Empty for the object itself.
    pub subresource: &'b str,
    /// Where the object goes if it names no namespace. If nobody has said, `default` is assumed.
    pub default_namespace: Option<&'b str>,
}

impl<'a> Input<'a, '_> {
    /// `mapping` is that of the object's kind, if it is known.
    pub fn prepare(&self, mapping: Option<Mapping>) -> Result<Prepared<'a>, Error> {
        let Self { object, old, user, subresource, default_namespace } = *self;
        let input = current::Input { object, old, user, subresource, default_namespace };
        let mut current = input.prepare(mapping)?;
        Ok(Prepared { json: current.json.take(), request: current.request.clone().into(), current })
    }
}

/// A write that is ready to be decided.
pub struct Prepared<'a> {
    /// The AdmissionRequest in full.
    pub json: Value,
    /// What the rules read of it.
    pub request: Request,
    current: current::Prepared<'a>,
}

impl Prepared<'_> {
    /// Looks past the `decision`, which took these `exchanges` with `cluster`. It drops the policy's
    /// warnings about references that the API server rejects before it would call the policy.
    pub async fn remarks(
        &self,
        settings: &Settings,
        decision: &mut Decision,
        exchanges: &[Exchange],
        cluster: &impl Cluster,
        owners: &impl Owners,
    ) -> Remarks {
        let (mut write, mut kept) = (self.current.clone(), policy::Decision::from(&*decision));
        write.request = (&self.request).into();
        let (settings, owners) = (settings.into(), owners::snapshot(owners, &write).await);
        let current::Remarks { reason, warnings, notes, .. } =
            current::remarks(&write, &settings, &mut kept, exchanges, cluster, &owners).await;
        decision.findings.retain(|(effect, it)| kept.findings.contains(&(*effect, it.into())));
        let warnings =
            warnings.into_iter().map(|it| Warning { id: it.rule.as_str(), message: it.message });
        Remarks { reason, warnings: warnings.collect(), notes }
    }
}

/// All that there is to say beside the policy's own findings.
#[derive(Debug, Default)]
pub struct Remarks {
    /// Why the write is admitted, if the policy had nothing to check or a warning foretells harm.
    pub reason: Option<String>,
    /// Only what the input proves.
    pub warnings: Vec<Warning>,
    /// They change no verdict.
    pub notes: Vec<Note>,
}

/// Something that will go wrong even if the policy admits the write.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// Such as `secondController`.
    pub id: &'static str,
    /// One line.
    pub message: String,
}

/// The ServiceAccounts that a requester may have been meant to be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AccountHint {
    /// Their user names. There is at least one.
    pub accounts: Vec<String>,
    problem: String,
}

impl AccountHint {
    /// The bound ServiceAccounts that have the requester's name, if it is not one itself.
    pub fn by_name(rbac: &Rbac, user: &str, decision: &Decision) -> Option<Self> {
        current::AccountHint::by_name(rbac, user, &decision.into()).map(Self::of)
    }

    /// [`Self::by_name`], or else every bound ServiceAccount if no binding names a refused requester.
    pub fn from_files(rbac: &Rbac, user: &str, decision: &Decision) -> Option<Self> {
        current::AccountHint::from_files(rbac, user, &decision.into()).map(Self::of)
    }

    /// The problem, and the first few accounts, each after `prefix`.
    pub fn message(&self, prefix: &str) -> String {
        let Self { accounts, problem } = self.clone();
        current::AccountHint { accounts, problem }.message(prefix)
    }

    fn of(current::AccountHint { accounts, problem }: current::AccountHint) -> Self {
        Self { accounts, problem }
    }
}

/// Whether the decision finds that `user` lacks a grant.
pub fn lacks_grant(user: &str, decision: &Decision) -> bool {
    current::lacks_grant(user, &decision.into())
}
