//! What a rule found, as data.

use crate::{
    cluster::{Access, HostError},
    object::OwnerReference,
};

/// A rule. Its [`id`](Rule::id) is stable, and is also its key in the settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// A newly blocking reference needs `update` on the owner's `finalizers`.
    BlockOwnerDeletion,
    /// Changing references needs `delete` on the object.
    ChangeOwners,
    /// The StatefulSet controller must be able to create claims from a template.
    ClaimTemplates,
    /// The garbage collector must be able to honour a new reference.
    InvalidOwners,
    /// Removing a guarded finalizer needs `update` on the object's `finalizers`.
    Finalizers,
    /// A claim that a pod uses keeps its protection.
    ClaimsInUse,
}

impl Rule {
    /// Every rule, in the order in which findings are reported.
    pub const ALL: [Self; 6] = [
        Self::BlockOwnerDeletion,
        Self::ChangeOwners,
        Self::ClaimTemplates,
        Self::InvalidOwners,
        Self::Finalizers,
        Self::ClaimsInUse,
    ];

    /// The rule's public name.
    pub fn id(self) -> &'static str {
        match self {
            Self::BlockOwnerDeletion => "blockOwnerDeletion",
            Self::ChangeOwners => "changeOwners",
            Self::ClaimTemplates => "claimTemplates",
            Self::InvalidOwners => "invalidOwners",
            Self::Finalizers => "finalizers",
            Self::ClaimsInUse => "claimsInUse",
        }
    }
}

/// One objection. References to one kind that share a cause make one finding.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// The rule that objects.
    pub rule: Rule,
    /// What it objects to.
    pub subject: Subject,
    /// Why.
    pub cause: Cause,
}

impl Finding {
    /// The grant that would end the objection, if one would.
    pub fn grant(&self) -> Option<&Grant> {
        match &self.cause {
            Cause::NotPermitted(grant) | Cause::TooManyQuestions(Some(grant)) => Some(grant),
            _ => None,
        }
    }

    /// The owners concerned, if the finding is about references.
    pub fn owners(&self) -> Option<&Owners> {
        match &self.subject {
            Subject::Owners(owners) | Subject::Template(_, owners) => Some(owners),
            Subject::Object | Subject::Finalizers(_) => None,
        }
    }
}

/// The part of a request that a finding is about.
#[derive(Debug, Clone, PartialEq)]
pub enum Subject {
    /// The object as a whole.
    Object,
    /// References of the object.
    Owners(Owners),
    /// References in the claim template of this name.
    Template(String, Owners),
    /// Finalizers that the request removes.
    Finalizers(Vec<String>),
}

/// Owners of one kind.
#[derive(Debug, Clone, PartialEq)]
pub struct Owners {
    /// As the references spell it.
    pub api_version: String,
    /// As the references spell it.
    pub kind: String,
    /// Sorted, without repeats.
    pub names: Vec<String>,
}

impl Owners {
    /// The owners of `references`, which are of one kind.
    pub(crate) fn of(references: &[&OwnerReference]) -> Self {
        let mut names: Vec<_> = references.iter().map(|reference| reference.name.clone()).collect();
        names.sort_unstable();
        names.dedup();
        let (api_version, kind) = references
            .first()
            .map(|first| (first.api_version.clone(), first.kind.clone()))
            .unwrap_or_default();
        Self { api_version, kind, names }
    }
}

/// Why a rule objects.
#[derive(Debug, Clone, PartialEq)]
pub enum Cause {
    /// An access review said no.
    NotPermitted(Box<Grant>),
    /// The cluster does not serve the owner's kind in that group and version.
    KindNotServed(Option<Misspelling>),
    /// A cluster-scoped object names a namespaced owner.
    NamespacedOwner,
    /// The object names itself.
    SelfReference,
    /// No object has the owner's name.
    OwnerMissing,
    /// The object with the owner's name has another UID.
    OwnerRecreated,
    /// These pods use the claim.
    ClaimInUse(Vec<ClaimUser>),
    /// The request needs more host calls than one request may cause.
    TooManyQuestions(Option<Box<Grant>>),
    /// The host could not answer, so the rule has no verdict.
    Unchecked(Question, HostError),
}

impl Cause {
    pub(crate) fn grant_mut(&mut self) -> Option<&mut Grant> {
        match self {
            Self::NotPermitted(grant) | Self::TooManyQuestions(Some(grant)) => Some(grant),
            _ => None,
        }
    }
}

/// A question for the host.
#[derive(Debug, Clone, PartialEq)]
pub enum Question {
    /// An access review.
    Review,
    /// A get or list that finds an owner kind's resource and scope.
    KindLookup(&'static str),
    /// A get or list of objects of this kind.
    Objects(String),
}

/// A right that someone lacks.
#[derive(Debug, Clone, PartialEq)]
pub struct Grant {
    /// Who lacks it.
    pub user: String,
    /// The right, with no name. It takes a Role if it has a namespace, and a ClusterRole if not.
    pub access: Access,
    /// Set if the resource name is the conventional plural, and was not looked up.
    pub guess: Option<Guess>,
    /// A right that the user has, which was probably meant to be this one.
    pub near_miss: Option<NearMiss>,
}

/// Why a resource name had to be guessed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guess {
    /// The host may not read CustomResourceDefinitions or APIServices.
    NotGranted,
    /// The group and version are served, by an aggregated API or by something we may not list.
    NotListed,
}

/// A grant that comes close.
#[derive(Debug, Clone, PartialEq)]
pub enum NearMiss {
    /// `patch` is granted, and `update` is not.
    PatchOnly,
    /// The right is granted on the dependent's resource, named here.
    OnDependent(String),
    /// `finalizer` is granted in the singular.
    Singular,
    /// A Role grants it, but the owner is cluster-scoped.
    RoleOnly,
    /// The reference names a list type, whose items are of this kind.
    ListKind(String),
}

/// A served kind that a reference comes close to.
#[derive(Debug, Clone, PartialEq)]
pub struct Misspelling {
    /// The group and version that were probably meant.
    pub api_version: String,
    /// The kind that was probably meant.
    pub kind: String,
}

/// A pod that keeps a claim in use.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClaimUser {
    /// The pod's name.
    pub pod: String,
    /// Whether the pod has succeeded or failed. It holds the claim until it is deleted.
    pub finished: bool,
}
