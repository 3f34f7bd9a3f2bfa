//! The one place where findings become words.

mod cures;
mod text;

pub use cures::role;
pub use text::{printable, quoted, yaml_scalar};

use crate::{
    decision::Effect,
    finding::{Cause, ClaimUser, Finding, Grant, Owners, Rule, Subject},
    inquiry::{MAX_LOOKUPS, MAX_REVIEWS},
    request::Request,
    rules::finalizers::{FOREGROUND_DELETION, ORPHAN},
    settings::{Mode, Settings},
};

/// One finding in full, for a reader who has room for it.
pub fn describe(
    request: &Request,
    settings: &Settings,
    effect: Effect,
    finding: &Finding,
) -> String {
    Voice { request, settings }.sentence(effect, finding, Style::FULL)
}

/// How much a sentence says.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// How many names a list shows.
    names: usize,
    /// The most bytes of one name.
    clip: usize,
    /// Whether to give explanations and the way out without a grant.
    in_full: bool,
}

impl Style {
    const FULL: Self = Self { names: 1000, clip: 253, in_full: true };
    pub const SHRINKING: [Self; 7] = [
        Self::FULL,
        Self { names: 1000, clip: 253, in_full: false },
        Self { names: 50, clip: 253, in_full: true },
        Self { names: 10, clip: 253, in_full: false },
        Self { names: 3, clip: 100, in_full: false },
        Self { names: 1, clip: 63, in_full: false },
        Self { names: 1, clip: 24, in_full: false },
    ];

    fn list<T>(self, items: &[T], word: impl Fn(&T) -> String) -> String {
        let shown: Vec<_> = items.iter().take(self.names).map(word).collect();
        match items.len() - shown.len() {
            0 => shown.join(", "),
            more => format!("{} and {more} more", shown.join(", ")),
        }
    }

    fn names(self, names: &[String]) -> String {
        self.list(names, |name| quoted(name, self.clip))
    }

    fn owners(self, owners: &Owners) -> String {
        format!("{} {}", printable(&owners.kind, 63), self.names(&owners.names))
    }

    fn user(self, name: &str) -> String {
        match name.strip_prefix("system:serviceaccount:") {
            Some(account) if name.len() > self.clip => printable(account, 2 * self.clip),
            _ => printable(name, self.clip),
        }
    }

    fn full(self, words: &str) -> &str {
        if self.in_full { words } else { "" }
    }

    fn needs(self, grant: &Grant, way_out: &str) -> String {
        format!(
            "needs {}{}{}",
            role(&grant.access),
            self.full(way_out),
            cures::remarks(grant, self.in_full)
        )
    }
}

/// Speaks about one request.
#[derive(Clone, Copy)]
pub(crate) struct Voice<'a> {
    pub request: &'a Request,
    pub settings: &'a Settings,
}

const OR_UNSET: &str = ", or set blockOwnerDeletion to false";

impl Voice<'_> {
    pub fn sentence(self, effect: Effect, finding: &Finding, style: Style) -> String {
        match (&finding.cause, &finding.subject) {
            (Cause::Unchecked(question, error), _) => format!(
                "could not check {}: {}",
                self.topic(finding, style),
                cures::host_error(question, error, style.clip)
            ),
            (Cause::TooManyQuestions(grant), _) => self.too_many(finding, grant.as_deref(), style),
            (cause, Subject::Owners(owners)) if finding.rule == Rule::InvalidOwners => {
                self.invalid_owner(owners, cause, style)
            }
            (cause, Subject::Owners(owners)) => self.blocking(effect, owners, cause, style),
            (cause, Subject::Template(name, owners)) => self.template(name, owners, cause, style),
            (Cause::ClaimInUse(users), _) => self.claim_in_use(users, style),
            (cause, Subject::Finalizers(removed)) => self.finalizers(removed, cause, style),
            (cause, Subject::Object) => format!(
                "{} may not change the owner references of {}: {}",
                self.user(style),
                self.object(style),
                obstacle("it", None, cause, ", or leave them as they are", style)
            ),
        }
    }

    /// The least that is still of use.
    pub fn bare_grant(effect: Effect, rule: Rule, grant: &Grant) -> String {
        let outcome = if effect == Effect::Mutate { " turned off" } else { "" };
        let role = if grant.access.namespace.is_empty() { "ClusterRole" } else { "Role" };
        format!("{}{outcome}: needs a {role} with {}", rule.id(), cures::rule(&grant.access))
    }

    fn user(self, style: Style) -> String {
        style.user(&self.request.user.name)
    }

    fn object(self, style: Style) -> String {
        let kind = printable(&self.request.kind, 63);
        match self.request.name.as_str() {
            "" => format!("this {kind}"),
            name => format!("{kind} {}", quoted(name, style.clip)),
        }
    }

    fn topic(self, finding: &Finding, style: Style) -> String {
        let (user, object) = (self.user(style), self.object(style));
        match (&finding.subject, finding.rule) {
            (Subject::Owners(owners), Rule::InvalidOwners) => {
                format!("the owner {}", style.owners(owners))
            }
            (Subject::Owners(owners), _) => {
                format!("whether {user} may block the deletion of {}", style.owners(owners))
            }
            (Subject::Template(name, _), _) => {
                format!("claim template {}", quoted(name, style.clip))
            }
            (Subject::Finalizers(_), Rule::ClaimsInUse) => format!("whether a pod uses {object}"),
            (Subject::Finalizers(removed), _) => {
                format!("whether {user} may remove {}", style.names(removed))
            }
            (Subject::Object, _) => {
                format!("whether {user} may change the owner references of {object}")
            }
        }
    }

    fn too_many(self, finding: &Finding, grant: Option<&Grant>, style: Style) -> String {
        let few = Style { names: style.names.min(3), ..style };
        let Some(grant) = grant else {
            let topic = self.topic(finding, few);
            return format!(
                "too many owners to check {topic}: a request may cause at most {MAX_LOOKUPS} look-ups"
            );
        };
        format!(
            "too many owners to check{}: a request may cause at most {MAX_REVIEWS} access reviews; {} {}",
            finding
                .owners()
                .filter(|_| style.in_full)
                .map(|owners| format!(" ({})", few.owners(owners)))
                .unwrap_or_default(),
            style.user(&grant.user),
            style.needs(grant, ", which covers them all")
        )
    }

    fn blocking(self, effect: Effect, owners: &Owners, cause: &Cause, style: Style) -> String {
        let (user, names) = (self.user(style), style.owners(owners));
        if effect == Effect::Mutate {
            let obstacle = obstacle(&user, Some(owners), cause, "", style);
            return format!("blockOwnerDeletion turned off for {names}: {obstacle}");
        }
        format!(
            "{user} may not block the deletion of {names}: {}",
            obstacle("it", Some(owners), cause, OR_UNSET, style)
        )
    }

    fn template(self, name: &str, owners: &Owners, cause: &Cause, style: Style) -> String {
        let controller = style.user(self.settings.stateful_set_controller());
        let outcome = match self.settings.mode(Rule::BlockOwnerDeletion) {
            Mode::Mutate => "its claims will not block",
            _ => "no pod will start",
        };
        let name = quoted(name, style.clip);
        let obstacle = obstacle(&controller, Some(owners), cause, OR_UNSET, style);
        if style.in_full {
            let owners = style.owners(owners);
            format!(
                "claim template {name} blocks the deletion of {owners}, which the StatefulSet controller may not do, so {outcome}: {obstacle}"
            )
        } else {
            format!("claim template {name}: {outcome}: {obstacle}")
        }
    }

    fn invalid_owner(self, owners: &Owners, cause: &Cause, style: Style) -> String {
        let (object, names) = (self.object(style), style.owners(owners));
        let unless = if self.request.new.metadata.owner_references.len() > 1 {
            " unless another of its owners exists"
        } else {
            ""
        };
        match cause {
            Cause::OwnerMissing => format!(
                "{object} will be deleted{unless}: its owner {names} does not exist{}",
                style.full(self.where_owners_live())
            ),
            Cause::OwnerRecreated => format!(
                "{object} will be deleted{unless}: its owner {names} has another UID{}",
                style.full(", as if recreated under the same name; use the current UID")
            ),
            Cause::NamespacedOwner => format!(
                "{object} will never be collected: it is cluster-scoped, and its owner {names} is namespaced"
            ),
            Cause::KindNotServed(meant) => format!(
                "{object} will never be collected with its owner {names}: {}",
                cures::not_served(owners, meant.as_ref(), style.clip)
            ),
            _ => format!("{object} will never be collected: it names itself as its owner"),
        }
    }

    fn where_owners_live(self) -> &'static str {
        if self.request.is_cluster_scoped() {
            ""
        } else {
            " (an owner in another namespace does not count)"
        }
    }

    fn finalizers(self, removed: &[String], cause: &Cause, style: Style) -> String {
        let harm = match removed.first().map(String::as_str) {
            Some(ORPHAN) => "its dependents would be deleted",
            Some(FOREGROUND_DELETION) => "it would go before its dependents",
            _ => "its clean-up would be skipped",
        };
        format!(
            "{} may not remove {} from {} ({harm}): {}",
            self.user(style),
            style.names(removed),
            self.object(style),
            obstacle("it", None, cause, ", or leave the finalizer to its controller", style)
        )
    }

    fn claim_in_use(self, users: &[ClaimUser], style: Style) -> String {
        let pods = style.list(users, |user| {
            quoted(&user.pod, style.clip)
                + if user.finished { " (finished, but not yet deleted)" } else { "" }
        });
        let (noun, pronoun) = if users.len() == 1 { ("pod", "it") } else { ("pods", "them") };
        format!(
            "{} is in use by {noun} {pods}: delete {pronoun} instead of removing {}",
            self.object(style),
            crate::claims::PVC_PROTECTION
        )
    }
}

/// What stands in the way of `who`: a missing grant, or a kind that is not served.
fn obstacle(
    who: &str,
    owners: Option<&Owners>,
    cause: &Cause,
    way_out: &str,
    style: Style,
) -> String {
    match (cause, owners) {
        (Cause::NotPermitted(grant), _) => format!("{who} {}", style.needs(grant, way_out)),
        (Cause::KindNotServed(meant), Some(owners)) => {
            let cure = format!(": correct the reference or install the kind{way_out}");
            cures::not_served(owners, meant.as_ref(), style.clip) + style.full(&cure)
        }
        _ => String::new(),
    }
}
