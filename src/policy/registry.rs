//! The one list of rules. [`Rule`], the rules' settings and the calls into `rules/` expand from it.

/// Hands the list to the macro `expand`. A line is the variant of [`Rule`], the rule's folder, and
/// the type of its setting. The order is that in which rules run and findings are reported.
macro_rules! for_each_rule {
    ($expand:ident) => {
        $expand! {
            BlockOwnerDeletion in block_owner_deletion: Mode,
            ChangeOwners in change_owners: Action,
            ClaimTemplates in claim_templates: Action,
            InvalidOwners in invalid_owners: Action,
            Finalizers in finalizers: Action,
            ClaimsInUse in claims_in_use: Action,
            CascadingDeletion in cascading_deletion: Action,
            CrdDeletion in crd_deletion: Action,
        }
    };
}
pub(crate) use for_each_rule;

macro_rules! declare_rule {
    ($($variant:ident in $home:ident: $setting:ident,)*) => {
        /// A rule. Its [`id`](Rule::id) is stable, and is also its key in the settings.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($variant,)*
        }

        impl Rule {
            /// Every rule, in the order in which findings are reported.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name of the rule's folder under `src/policy/rules`.
            pub fn home(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($home),)*
                }
            }
        }
    };
}
for_each_rule!(declare_rule);
