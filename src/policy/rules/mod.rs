//! The rules, one a folder: `mod.rs` has its definition, check, words and tests, and `engines.yaml`
//! its CEL and Rego. `registry.rs` lists them.

mod shared;

pub use self::shared::garbage_collector;
pub(crate) use self::shared::{Context, Definition, Field};
use crate::{
    cluster::Cluster,
    policy::{
        finding::Finding,
        registry::{Rule, for_each_rule},
        request::Operation,
        settings::{Mode, Settings},
    },
};

macro_rules! declare_homes {
    ($($variant:ident in $home:ident: $setting:ident,)*) => {
        $(mod $home;)*

        impl Rule {
            pub(crate) fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$variant => &$home::DEFINITION,)*
                }
            }

            pub(crate) async fn check<C: Cluster>(self, context: &mut Context<'_, C>) -> Vec<Finding> {
                let objections = match self {
                    $(Self::$variant => $home::check(context).await,)*
                };
                let finding = |(subject, cause)| Finding { rule: self, subject, cause };
                objections.into_iter().map(finding).collect()
            }
        }
    };
}
for_each_rule!(declare_homes);

impl Rule {
    pub fn id(self) -> &'static str {
        self.definition().id
    }

    /// What the rule objects to, as a phrase in Markdown.
    pub fn summary(self) -> &'static str {
        self.definition().summary
    }

    /// The operations that the rule is shown.
    pub fn operations(self) -> &'static [Operation] {
        self.definition().operations
    }

    /// Whether the rule judges who asks or what changes. If not, it can also judge a stored object.
    pub fn needs_requester(self) -> bool {
        self.definition().needs_requester
    }

    /// Whether `blockOwnerDeletion: mutate` prevents the harm that this rule foretells.
    pub fn is_cured_by_repair(self) -> bool {
        self.definition().is_cured_by_repair
    }
}

impl Settings {
    pub fn mode(&self, rule: Rule) -> Mode {
        self.chosen_mode(rule).unwrap_or(rule.definition().default)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_id_is_the_key_that_sets_its_rule_alone() {
        for &rule in Rule::ALL {
            let settings = Settings::from_value(serde_json::json!({rule.id(): "warn"})).unwrap();
            let chosen = Rule::ALL.iter().filter(|rule| settings.chosen_mode(**rule).is_some());
            assert_eq!(chosen.collect::<Vec<_>>(), [&rule]);
        }
    }
}
