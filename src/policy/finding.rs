//! What a rule found, as data.

pub use crate::{
    cluster::Question,
    kinds::{Guess, Misspelling},
    object::pod::ClaimUser,
    policy::registry::Rule,
};
use crate::{
    cluster::{Access, HostError, Unanswered},
    object::OwnerReference,
    policy::protection::Protection,
};

/// What a finding does to the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Deny,
    /// `blockOwnerDeletion` is turned off.
    Mutate,
    Warn,
    /// Only the audit log is told.
    Audit,
}

/// One objection. References to one kind that share a cause make one finding.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub rule: Rule,
    pub subject: Subject,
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
            _ => None,
        }
    }
}

/// The part of a request that a finding is about.
#[derive(Debug, Clone, PartialEq)]
pub enum Subject {
    Object,
    Owners(Owners),
    /// References in the volume claim template of this name.
    Template(String, Owners),
    /// Finalizers that the request removes.
    Finalizers(Vec<String>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Owners {
    /// As the references spell it.
    pub api_version: String,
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
        let first = references.first().map(|it| (it.api_version.clone(), it.kind.clone()));
        let (api_version, kind) = first.unwrap_or_default();
        Self { api_version, kind, names }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Cause {
    NotPermitted(Box<Grant>),
    /// The cluster does not serve the owner's kind in that group and version.
    KindNotServed(Option<Misspelling>),
    /// A cluster-scoped object names a namespaced owner.
    NamespacedOwner,
    SelfReference,
    /// No object has the owner's name.
    OwnerMissing,
    /// The object with the owner's name has another UID.
    OwnerRecreated,
    ClaimInUse(Vec<ClaimUser>),
    /// The request needs more host calls than one request may cause.
    TooManyQuestions(Option<Box<Grant>>),
    /// The host could not answer, so the rule has no verdict.
    Unchecked(Question, HostError),
    /// The object is guarded and the DELETE does not name it, or the object is locked.
    Protected(Protection),
    /// The deletion would take these protected objects with it.
    TakesProtected(Vec<ProtectedObjects>),
    /// The host could not tell what the deletion would take with it. That never refuses the request.
    NotFollowed(NotFollowed),
    /// The deletion of a CustomResourceDefinition would take its instances.
    TakesInstances,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ProtectedObjects {
    pub kind: String,
    /// Their names, as `namespace/name` if they are outside the request's namespace.
    pub names: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct NotFollowed {
    /// The look-up that failed. `None` if there were too many.
    pub failure: Option<(Question, HostError)>,
    /// Whether the installation withholds an owner's kind, and nothing points to this deletion.
    /// That is so for every deletion beside such an owner, so only the audit log is told.
    pub is_routine: bool,
}

impl From<Unanswered> for Cause {
    fn from(unanswered: Unanswered) -> Self {
        match unanswered {
            Unanswered::Host(question, error) => Self::Unchecked(question, error),
            Unanswered::OverLimit => Self::TooManyQuestions(None),
        }
    }
}

/// A right that someone lacks.
#[derive(Debug, Clone, PartialEq)]
pub struct Grant {
    pub user: String,
    /// The right, with no name. It takes a Role if it has a namespace, and a ClusterRole if not.
    pub access: Access,
    /// Set if the resource name is the conventional plural, and was not looked up.
    pub guess: Option<Guess>,
    /// A right that the user has, which was probably meant to be this one.
    pub near_miss: Option<NearMiss>,
}

impl Grant {
    /// The right behind `access`, for every name.
    pub(crate) fn new(user: &str, access: Access) -> Self {
        let access = Access { name: String::new(), ..access };
        Self { user: user.into(), access, guess: None, near_miss: None }
    }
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
