//! What one of the first six rules found, as data.

pub use crate::policy::finding::{
    ClaimUser, Effect, Grant, Guess, Misspelling, NearMiss, Owners, Question,
};
use crate::{cluster::HostError, policy::finding as current};

/// Declares an enum, and the conversions to and from the one of that name in `current`.
macro_rules! released_enum {
    (
        $(#[$attribute:meta])*
        $name:ident { $($variant:ident $(($($field:ident: $type:ty),*))?,)* }
    ) => {
        #[doc = concat!("The first variants of [`current::", stringify!($name), "`], which describes them.")]
        #[derive(Debug, Clone, PartialEq)]
        $(#[$attribute])*
        #[allow(missing_docs)]
        pub enum $name {
            $($variant $(($($type),*))?,)*
        }

        impl From<$name> for current::$name {
            fn from(released: $name) -> Self {
                match released {
                    $($name::$variant $(($($field),*))? => Self::$variant $(($($field),*))?,)*
                }
            }
        }

        impl $name {
            /// `None` for a variant that came later.
            #[allow(unreachable_patterns)]
            pub(super) fn of(current: current::$name) -> Option<Self> {
                match current {
                    $(current::$name::$variant $(($($field),*))? => Some(Self::$variant $(($($field),*))?),)*
                    _ => None,
                }
            }
        }
    };
}

released_enum! {
    #[derive(Copy, Eq, PartialOrd, Ord)]
    Rule {
        BlockOwnerDeletion,
        ChangeOwners,
        ClaimTemplates,
        InvalidOwners,
        Finalizers,
        ClaimsInUse,
    }
}

released_enum! {
    Subject {
        Object,
        Owners(owners: Owners),
        Template(name: String, owners: Owners),
        Finalizers(removed: Vec<String>),
    }
}

released_enum! {
    Cause {
        NotPermitted(grant: Box<Grant>),
        KindNotServed(meant: Option<Misspelling>),
        NamespacedOwner,
        SelfReference,
        OwnerMissing,
        OwnerRecreated,
        ClaimInUse(users: Vec<ClaimUser>),
        TooManyQuestions(grant: Option<Box<Grant>>),
        Unchecked(question: Question, error: HostError),
    }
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
        current::Rule::from(self).id()
    }

    /// What the rule objects to, as a phrase in Markdown.
    pub fn summary(self) -> &'static str {
        current::Rule::from(self).summary()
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

    /// `None` for a later rule. A later cause of one of the first rules still counts, as unchecked.
    pub(super) fn of(current::Finding { rule, subject, cause }: current::Finding) -> Option<Self> {
        let unknown = Cause::Unchecked(Question::Review, HostError::Unsupported);
        Some(Self {
            rule: Rule::of(rule)?,
            subject: Subject::of(subject).unwrap_or(Subject::Object),
            cause: Cause::of(cause).unwrap_or(unknown),
        })
    }
}

impl From<&Finding> for current::Finding {
    fn from(released: &Finding) -> Self {
        let Finding { rule, subject, cause } = released.clone();
        Self { rule: rule.into(), subject: subject.into(), cause: cause.into() }
    }
}
