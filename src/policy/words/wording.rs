//! The phrases from which a rule builds its sentences about one request.

use super::{advice::Advice, cures};
use crate::{
    cluster::{HostError, MAX_LOOKUPS, MAX_REVIEWS, Question},
    policy::{
        finding::{Cause, Finding, Grant, Owners},
        request::Request,
        settings::Settings,
    },
    text::{printable, quoted},
};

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
    pub const FULL: Self = Self { names: 1000, clip: 253, in_full: true };
    /// From the fullest to the shortest.
    pub const SHRINKING: [Self; 7] = [
        Self::FULL,
        Self { names: 1000, clip: 253, in_full: false },
        Self { names: 50, clip: 253, in_full: true },
        Self { names: 10, clip: 253, in_full: false },
        Self { names: 3, clip: 100, in_full: false },
        Self { names: 1, clip: 63, in_full: false },
        Self { names: 1, clip: 24, in_full: false },
    ];
}

/// One request, and how much to say about it.
#[derive(Clone, Copy)]
pub(crate) struct Wording<'a> {
    pub request: &'a Request,
    pub settings: &'a Settings,
    pub advice: &'a dyn Advice,
    pub style: Style,
}

impl Wording<'_> {
    /// `words`, or nothing if there is no room for explanations.
    pub fn if_room(self, words: &str) -> &str {
        if self.has_room() { words } else { "" }
    }

    pub fn has_room(self) -> bool {
        self.style.in_full
    }

    pub fn name(self, name: &str) -> String {
        quoted(name, self.style.clip)
    }

    pub fn list<T>(self, items: &[T], word: impl Fn(&T) -> String) -> String {
        let shown: Vec<_> = items.iter().take(self.style.names).map(word).collect();
        match items.len() - shown.len() {
            0 => shown.join(", "),
            more => format!("{} and {more} more", shown.join(", ")),
        }
    }

    /// Whether a list has room for all of `items`.
    pub fn shows_all<T>(self, items: &[T]) -> bool {
        items.len() <= self.style.names
    }

    pub fn names(self, names: &[String]) -> String {
        self.list(names, |name| self.name(name))
    }

    /// Such as `Deployment "api", "web"`.
    pub fn owners(self, owners: &Owners) -> String {
        format!("{} {}", printable(&owners.kind, 63), self.names(&owners.names))
    }

    pub fn user(self, name: &str) -> String {
        let clip = self.style.clip;
        match name.strip_prefix("system:serviceaccount:") {
            Some(account) if name.len() > clip => printable(account, 2 * clip),
            _ => printable(name, clip),
        }
    }

    pub fn requester(self) -> String {
        self.user(&self.request.user.name)
    }

    /// The object that is written.
    pub fn object(self) -> String {
        let kind = printable(&self.request.kind, 63);
        match self.request.name.as_str() {
            "" => format!("this {kind}"),
            name => format!("{kind} {}", self.name(name)),
        }
    }

    /// What stands in the way of `who`: a missing grant, or an owner's kind that is not served.
    /// `way_out` says how to do without, if there is room.
    pub fn obstacle(self, who: &str, finding: &Finding, way_out: &str) -> Option<String> {
        if let Cause::KindNotServed(meant) = &finding.cause {
            let cure = format!(": correct the reference or install the kind{way_out}");
            let problem = cures::not_served(finding.owners()?, meant.as_ref(), self.style.clip);
            return Some(problem + self.if_room(&cure));
        }
        Some(format!("{who} {}", self.needs(finding.grant()?, way_out)))
    }

    /// How to keep Helm, Argo CD or Flux from deleting the object.
    pub fn mark_to_keep(self) -> String {
        let of_gitops = ", argocd.argoproj.io/sync-options: Prune=false,Delete=false or \
            kustomize.toolkit.fluxcd.io/prune: disabled";
        "annotate its manifest with helm.sh/resource-policy: keep".to_owned()
            + self.if_room(of_gitops)
    }

    pub fn clip(self) -> usize {
        self.style.clip
    }

    /// This wording, with a few names in each list.
    pub fn with_few_names(self) -> Self {
        Self { style: Style { names: self.style.names.min(3), ..self.style }, ..self }
    }

    pub fn unchecked(self, topic: &str, question: &Question, error: &HostError) -> String {
        let cause = cures::failure(question, error, self.advice, self.style.clip);
        format!("could not check {topic}: {cause}")
    }

    pub fn too_many_lookups(topic: &str) -> String {
        format!(
            "too many owners to check {topic}: a request may cause at most {MAX_LOOKUPS} look-ups"
        )
    }

    pub fn too_many_reviews(self, owners: Option<&Owners>, grant: &Grant) -> String {
        let owners = owners.map(|owners| format!(" ({})", self.with_few_names().owners(owners)));
        format!(
            "too many owners to check{}: a request may cause at most {MAX_REVIEWS} access reviews; {} {}",
            self.if_room(&owners.unwrap_or_default()),
            self.user(&grant.user),
            self.needs(grant, ", which covers them all")
        )
    }

    fn needs(self, grant: &Grant, way_out: &str) -> String {
        let remarks = cures::remarks(grant, self.has_room());
        format!("needs {}{}{remarks}", cures::role(&grant.access), self.if_room(way_out))
    }
}
