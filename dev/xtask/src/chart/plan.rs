//! Which policies each engine has, and which rules each policy takes, for every way to set the chart's values.
//!
//! Tools apply a release one object at a time, so no policy may refuse a write that the values admit, whichever of
//! the other objects exist yet. In particular, no policy refuses what the repair would cure.

use std::collections::BTreeMap;

use owner_references_policy::policy::{Rule, Settings, settings::Mode};
use serde::Serialize;

use super::homes::{Home, Homes};

/// What a rule's key can hold in the values. `None` is a key that is not set.
const SETTINGS: [Option<Mode>; 4] = [None, Some(Mode::Deny), Some(Mode::Mutate), Some(Mode::Warn)];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Engine {
    Kubewarden,
    Kubernetes,
    Gatekeeper,
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::Kubewarden, Self::Kubernetes, Self::Gatekeeper];
}

/// What follows from `variant` and from the setting `blockOwnerDeletion`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Situation {
    Warn,
    Enforce,
    /// A write that cannot be repaired is refused.
    Repair,
    /// A write that cannot be repaired gets a warning.
    RepairOrWarn,
    GuardAlone,
}

impl Situation {
    pub const ALL: [Self; 5] =
        [Self::Warn, Self::Enforce, Self::Repair, Self::RepairOrWarn, Self::GuardAlone];

    /// The situation by `variant`, and then by the value of `blockOwnerDeletion`.
    pub fn table() -> BTreeMap<&'static str, BTreeMap<&'static str, Self>> {
        let always =
            |it| BTreeMap::from(["deny", "mutate", "warn", "ignore"].map(|mode| (mode, it)));
        let mut repair = always(Self::Repair);
        repair.extend([("warn", Self::RepairOrWarn), ("ignore", Self::Enforce)]);
        let others =
            [("warn", Self::Warn), ("enforce", Self::Enforce), ("guard", Self::GuardAlone)];
        others
            .map(|(variant, it)| (variant, always(it)))
            .into_iter()
            .chain([("repair", repair)])
            .collect()
    }

    fn repairs(self) -> bool {
        matches!(self, Self::Repair | Self::RepairOrWarn)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Refuses for the rules on `deny`.
    Enforce,
    /// Sets `blockOwnerDeletion` to false.
    Repair,
    /// Warns for the rules whose harm the repair prevents.
    AfterRepair,
    /// Warns for the rules on `deny`, where they are not enforced yet.
    Preview,
    /// Warns for the rules on `warn`.
    Warn,
    /// Is asked only by Kubewarden's audit scanner.
    Audit,
}

impl Role {
    const ALL: [Self; 6] =
        [Self::Enforce, Self::Repair, Self::AfterRepair, Self::Preview, Self::Warn, Self::Audit];
}

/// Where a policy acts if `enforcedNamespaces` is set.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Scope {
    Everywhere,
    Enforced,
    Unenforced,
}

/// A rule that a policy runs.
#[derive(Clone, Serialize)]
pub struct Taken {
    pub rule: String,
    /// The key in the values that decides.
    setting: &'static str,
    /// The rule's mode in this policy, by the key's value or `unset`. With any other value, the policy lacks the rule.
    modes: BTreeMap<&'static str, &'static str>,
}

impl Taken {
    pub fn is_default(&self) -> bool {
        self.modes.contains_key("unset")
    }
}

/// A policy, which the chart renders if the values give it a rule.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub role: Role,
    /// What ends the policy's name, after the role.
    suffix: String,
    /// What ends the name instead, if another policy already has the name.
    #[serde(skip_serializing_if = "String::is_empty")]
    later_suffix: String,
    /// The rules on `deny` keep one name in every variant wherever an engine allows that, so that applying `warn`
    /// over `enforce` ends the refusals without any pruning.
    is_main: bool,
    scope: Scope,
    refuses: bool,
    /// Which of a rule's forms in `kubernetes.yaml` the policy has.
    form: Form,
    is_early_refusal: bool,
    /// Kubewarden cannot turn a policy that refuses into one that warns. So under `warn` that policy stays, with no rule.
    is_emptied: bool,
    /// The chart renders the policy even if the values give it no rule.
    is_always_rendered: bool,
    /// Settings that this policy has whatever the values say.
    overrides: BTreeMap<&'static str, &'static str>,
    pub takes: Vec<Taken>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Form {
    Validating,
    /// Admits what the repair would cure.
    AwaitingRepair,
    Repairing,
}

impl Policy {
    fn new(role: Role, situation: Situation, suffix: &str) -> Self {
        let scope = match role {
            Role::Warn | Role::Audit => Scope::Everywhere,
            _ if situation == Situation::Warn => Scope::Everywhere,
            Role::Preview => Scope::Unenforced,
            _ => Scope::Enforced,
        };
        let form = match (role, situation) {
            (Role::Repair, _) => Form::Repairing,
            (Role::Enforce, Situation::Repair) => Form::AwaitingRepair,
            _ => Form::Validating,
        };
        let refuses =
            role == Role::Enforce || (role, situation) == (Role::Repair, Situation::Repair);
        let overrides = match role {
            Role::Repair if !refuses => [("onHostError", "allow")].into(),
            // This changes only the words, since monitor mode drops a patch.
            Role::AfterRepair => [("blockOwnerDeletion", "mutate")].into(),
            _ => BTreeMap::new(),
        };
        Self {
            role,
            suffix: suffix.into(),
            later_suffix: String::new(),
            is_main: role == Role::Enforce || (role, situation) == (Role::Preview, Situation::Warn),
            scope,
            refuses,
            form,
            is_early_refusal: false,
            is_emptied: false,
            is_always_rendered: false,
            overrides,
            takes: Vec::new(),
        }
    }

    /// Gives the policy `rule` for each setting of its key for which `mode` gives a mode.
    fn take(&mut self, rule: &str, key: Rule, mode: impl Fn(Option<Mode>) -> Option<Mode>) {
        let name = |mode| match mode {
            None => "unset",
            Some(Mode::Deny) => "deny",
            Some(Mode::Mutate) => "mutate",
            Some(Mode::Warn) => "warn",
            Some(Mode::Ignore) => "ignore",
        };
        let settings = SETTINGS
            .into_iter()
            .filter(|it| *it != Some(Mode::Mutate) || key == Rule::BlockOwnerDeletion);
        let modes =
            BTreeMap::from_iter(settings.filter_map(|it| Some((name(it), name(Some(mode(it)?))))));
        self.takes.extend((!modes.is_empty()).then(|| Taken {
            rule: rule.into(),
            setting: key.id(),
            modes,
        }));
    }
}

/// The mode of a rule whose key is set to `setting`, unless the rule is off.
fn effective(rule: Rule, setting: Option<Mode>) -> Option<Mode> {
    Some(setting.unwrap_or(Settings::default().mode(rule))).filter(|mode| *mode != Mode::Ignore)
}

/// The mode in which a policy of this `role` runs a rule whose key is set to `setting`, if the policy runs the rule.
fn mode_in(
    role: Role,
    engine: Engine,
    situation: Situation,
    home: &Home,
    setting: Option<Mode>,
) -> Option<Mode> {
    let (rule, enforces) = (home.rule, situation != Situation::Warn);
    let denies = effective(rule, setting)? != Mode::Warn;
    let warns_if = |condition: bool| condition.then_some(Mode::Warn);
    if situation.repairs() && rule.is_cured_by_repair() {
        // Unless someone sets such a rule, it is off where the repair acts.
        return warns_if(role == Role::Preview || (role == Role::AfterRepair && setting.is_some()));
    }
    // On Kubewarden the mutating policy gives the verdict. It cannot see what later webhooks change, so another
    // policy warns of that.
    let repair_decides = denies
        && home.file.depends_on_repair
        && (engine, situation) == (Engine::Kubewarden, Situation::Repair);
    match role {
        Role::Enforce => (enforces && denies && !repair_decides).then_some(Mode::Deny),
        Role::Repair if situation.repairs() && rule == Rule::BlockOwnerDeletion => {
            Some(Mode::Mutate)
        }
        Role::Repair => repair_decides.then_some(Mode::Deny),
        Role::AfterRepair => None,
        Role::Preview => warns_if(denies),
        // A constraint that refuses cannot also warn, so this one also tells of what the others admit unchecked.
        Role::Warn if engine == Engine::Gatekeeper && denies => Some(Mode::Deny),
        Role::Warn => warns_if(!denies || repair_decides),
        Role::Audit => warns_if(engine == Engine::Kubewarden && !rule.needs_requester()),
    }
}

/// What ends the name of the policy that a rule shares with others.
fn suffix_of(engine: Engine, role: Role, home: &Home) -> String {
    match engine {
        Engine::Gatekeeper if role == Role::Warn => String::new(),
        _ if home.file.is_early_refusal => "-early-refusal".into(),
        // A rule for one resource gets a cost budget of its own, and slows no other write.
        Engine::Kubernetes if !home.file.only_for.is_empty() => own_suffix(home),
        // CEL's `object` is null on a DELETE.
        _ if home.judges_deletions() => "-deletions".into(),
        _ => String::new(),
    }
}

fn own_suffix(home: &Home) -> String {
    format!("-{}", home.rule.home().replace('_', "-"))
}

pub fn policies(engine: Engine, situation: Situation, homes: &Homes) -> Vec<Policy> {
    if situation == Situation::GuardAlone || (engine == Engine::Gatekeeper && situation.repairs()) {
        return Vec::new();
    }
    let runs = |home: &&Home| match engine {
        Engine::Kubewarden => home.file.conditions.is_some(),
        Engine::Kubernetes => home.file.kubernetes.is_some(),
        Engine::Gatekeeper => home.file.rego.is_some(),
    };
    let mut all: Vec<Policy> = Vec::new();
    for (role, home) in Role::ALL
        .into_iter()
        .flat_map(|role| homes.rules.iter().filter(runs).map(move |it| (role, it)))
    {
        let suffix = suffix_of(engine, role, home);
        // In a preview, a rule's own match conditions are all that tells the audit log whose grant is missing.
        let stands_alone = (engine, role) == (Engine::Kubernetes, Role::Preview);
        let shared =
            all.iter().position(|it| (it.role, &it.suffix) == (role, &suffix) && !stands_alone);
        let place = shared.unwrap_or_else(|| {
            all.push(Policy::new(role, situation, &suffix));
            all.len() - 1
        });
        let policy = &mut all[place];
        if stands_alone {
            policy.later_suffix = own_suffix(home);
        }
        if home.file.is_early_refusal && !suffix.is_empty() {
            policy.is_early_refusal = true;
            policy.overrides.insert("onHostError", "allow");
        }
        // An emptied policy is there for the rules that it would run under `enforce`.
        policy.is_emptied =
            (engine, situation, role) == (Engine::Kubewarden, Situation::Warn, Role::Enforce);
        let acting = if policy.is_emptied { Situation::Enforce } else { situation };
        policy.take(home.rule.id(), home.rule, |setting| {
            mode_in(role, engine, acting, home, setting)
        });
        if let Some(notice) =
            home.notice().filter(|_| (engine, role) == (Engine::Kubernetes, Role::Warn))
        {
            policy.take(&notice.id, home.rule, |setting| {
                effective(home.rule, setting).and(Some(Mode::Warn))
            });
        }
        policy.is_always_rendered = suffix.is_empty()
            && match (engine, role) {
                (Engine::Kubewarden, Role::Enforce) => true,
                (Engine::Kubewarden, Role::Repair) => situation == Situation::Warn,
                // The provider takes its settings from this policy.
                (Engine::Gatekeeper, Role::Warn) => true,
                _ => false,
            };
    }
    all.retain(|policy| policy.is_always_rendered || !policy.takes.is_empty());
    all
}

/// The guard's policies, which are the same on every engine.
pub fn guards(situation: Situation, homes: &Homes) -> Vec<Policy> {
    let default = (situation == Situation::GuardAlone).then_some(Mode::Deny);
    let policies = [Role::Enforce, Role::Preview, Role::Warn].map(|role| {
        let mut policy = Policy::new(role, situation, "");
        for home in homes.rules.iter().filter(|home| home.file.guard.is_some()) {
            let mode = |setting: Option<Mode>| {
                mode_in(role, Engine::Kubernetes, situation, home, setting.or(default))
            };
            policy.take(home.rule.id(), home.rule, mode);
        }
        policy
    });
    policies.into_iter().filter(|policy| !policy.takes.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Checkout;

    /// Each role that runs `rule` when its key holds `value`, with the rule's mode there.
    fn roles(policies: &[Policy], rule: &str, value: &str) -> Vec<(Role, &'static str)> {
        let of_policy = |policy: &Policy| {
            let taken =
                policy.takes.iter().find(|taken| taken.rule == rule && !policy.is_emptied)?;
            Some((policy.role, *taken.modes.get(value)?))
        };
        policies.iter().filter_map(of_policy).collect()
    }

    fn homes() -> Homes {
        Homes::read(&Checkout::to_check()).unwrap()
    }

    #[test]
    fn nothing_refuses_under_warn_and_a_rule_on_warn_never_refuses() {
        let homes = homes();
        for (engine, situation) in
            Engine::ALL.into_iter().flat_map(|engine| Situation::ALL.map(|it| (engine, it)))
        {
            let all = [policies(engine, situation, &homes), guards(situation, &homes)].concat();
            for policy in all.iter().filter(|it| it.refuses && !it.is_emptied) {
                assert_ne!(situation, Situation::Warn, "{engine:?}");
                let is_repaired = |taken: &Taken| taken.modes.get("warn") == Some(&"mutate");
                assert!(
                    policy.takes.iter().all(|it| !it.modes.contains_key("warn") || is_repaired(it))
                );
            }
        }
    }

    #[test]
    fn under_repair_one_policy_repairs_and_decides_on_kubewarden() {
        let [kubewarden, kubernetes] = [Engine::Kubewarden, Engine::Kubernetes]
            .map(|it| policies(it, Situation::Repair, &homes()));
        assert_eq!(
            roles(&kubewarden, "changeOwners", "unset"),
            [(Role::Repair, "deny"), (Role::Preview, "warn"), (Role::Warn, "warn")]
        );
        assert_eq!(
            roles(&kubernetes, "blockOwnerDeletion", "unset"),
            [(Role::Enforce, "deny"), (Role::Repair, "mutate"), (Role::Preview, "warn")]
        );
        assert_eq!(roles(&kubewarden, "claimTemplates", "unset"), [(Role::Preview, "warn")]);
        assert_eq!(
            roles(&kubewarden, "claimTemplates", "deny"),
            [(Role::AfterRepair, "warn"), (Role::Preview, "warn")]
        );
    }

    #[test]
    fn the_guard_is_off_by_default_unless_it_is_installed_alone() {
        let of = |situation| roles(&guards(situation, &homes()), "cascadingDeletion", "unset");
        assert_eq!(of(Situation::Enforce), []);
        assert_eq!(of(Situation::GuardAlone), [(Role::Enforce, "deny"), (Role::Preview, "warn")]);
    }
}
