//! The settings of the first six rules. Absent, null and empty all mean the default.

use serde::Deserialize;
use serde_json::Value;

use super::{Request, finding::Rule};
pub use crate::policy::settings::{
    Action, Exempt, InvalidSettings, Mode, OnHostError, OwnerKind, VerifiedKind,
};
use crate::{
    json::{map, maps, or_default},
    policy::{
        self,
        settings::{CLAIM_PROTECTION_CONTROLLERS, STATEFUL_SET_CONTROLLER, deserialize, parse},
    },
};

macro_rules! released_settings {
    ($($(#[$attribute:meta])* $field:ident: $type:ty,)*) => {
        /// The first keys of [`policy::Settings`], which describes them. A later key is refused as unknown.
        #[derive(Debug, Clone, Default, PartialEq, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        #[allow(missing_docs)]
        pub struct Settings {
            $($(#[$attribute])* pub $field: $type,)*
        }

        /// Later rules are turned off, since their findings could not be reported.
        impl From<&Settings> for policy::Settings {
            fn from(released: &Settings) -> Self {
                let mut settings = Self::default();
                $(settings.$field.clone_from(&released.$field);)*
                for &later in policy::Rule::ALL.iter().filter(|&&rule| Rule::of(rule).is_none()) {
                    settings.set(later, Action::Ignore);
                }
                settings
            }
        }

        /// Later keys are dropped.
        impl From<policy::Settings> for Settings {
            fn from(settings: policy::Settings) -> Self {
                Self { $($field: settings.$field,)* }
            }
        }
    };
}

released_settings! {
    block_owner_deletion: Option<Mode>,
    change_owners: Option<Action>,
    claim_templates: Option<Action>,
    invalid_owners: Option<Action>,
    finalizers: Option<Action>,
    claims_in_use: Option<Action>,
    on_host_error: Option<OnHostError>,
    #[serde(deserialize_with = "map")]
    exempt: Exempt,
    #[serde(deserialize_with = "maps")]
    owner_kinds: Vec<OwnerKind>,
    list_crds: Option<bool>,
    #[serde(deserialize_with = "maps")]
    verify_owners: Vec<VerifiedKind>,
    #[serde(deserialize_with = "or_default")]
    guarded_finalizers: Vec<String>,
    stateful_set_controller: Option<String>,
    #[serde(deserialize_with = "or_default")]
    claim_protection_controllers: Vec<String>,
}

impl Settings {
    /// Reads and checks settings. Empty text is the defaults.
    pub fn from_json(json: &str) -> Result<Self, InvalidSettings> {
        Self::from_value(parse(json)?)
    }

    /// Reads and checks settings that are already parsed.
    pub fn from_value(value: Value) -> Result<Self, InvalidSettings> {
        let settings = deserialize(value.clone())?;
        policy::Settings::from_value(value).map(|_| settings)
    }

    /// What a rule is set to, or its default.
    pub fn mode(&self, rule: Rule) -> Mode {
        policy::Settings::from(self).mode(rule.into())
    }

    /// `onHostError`, or its default.
    pub fn on_host_error(&self) -> OnHostError {
        policy::Settings::from(self).on_host_error()
    }

    /// `listCrds`, or its default.
    pub fn list_crds(&self) -> bool {
        policy::Settings::from(self).list_crds()
    }

    /// `statefulSetController`, or its default.
    pub fn stateful_set_controller(&self) -> &str {
        self.stateful_set_controller.as_deref().unwrap_or(STATEFUL_SET_CONTROLLER)
    }

    /// `claimProtectionControllers`, or its default.
    pub fn claim_protection_controllers(&self) -> Vec<&str> {
        match self.claim_protection_controllers.as_slice() {
            [] => CLAIM_PROTECTION_CONTROLLERS.into(),
            users => users.iter().map(String::as_str).collect(),
        }
    }
}

impl Exempt {
    /// [`Exempt::matches`], for the first releases' request.
    pub fn covers(&self, request: &Request) -> bool {
        self.matches(&request.into())
    }
}
