//! Evidence from Go source: which account runs the code that makes each blocking reference.

mod programs;
mod resolve;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::Path,
};

use anyhow::{Context, Result};
use owner_references_policy::{kinds::conventional_plural, words::printable};
use ownerrefs_go_source::{Analysis, Place, Reference};
use ownerrefs_offline::manifest::Location;

use self::{
    programs::{Programs, Runs},
    resolve::Resolver,
};
use super::{
    accounts::{Account, Affinity, READ, Standing, WRITE},
    guesses,
    installation::Installation,
    kinds::{Kinds, Resource},
    needs::{Act, Needs, Sign},
};
use crate::report::{Evidence, Likelihood, Origin, counted, some_of};

/// Source that uses none of these only declares types, and says nothing of what a controller does.
const CONTROLLER_NAMES: [&str; 7] = [
    "Apply",
    "Create",
    "CreateOrUpdate",
    "OwnerReference",
    "Patch",
    "Reconcile",
    "SetOwnerReference",
];

/// One folder of source.
pub struct Source {
    analysis: Analysis,
    programs: Programs,
    /// Every name in lower case, and its plural: the kinds and resources that the source deals with.
    mentions: HashSet<String>,
}

/// What a source leaves open about one installation.
#[derive(Default)]
pub struct Doubts {
    /// For each account, a reference that it may make and whose owner could not be worked out.
    pub unknown_owner: BTreeMap<String, Location>,
    /// The plurals of owners whose references no account seems to make.
    pub unclaimed: BTreeSet<String>,
    /// Where the references of the first sort are, those of the second, and all others.
    pub unresolved_at: BTreeSet<Location>,
    pub unclaimed_at: BTreeSet<Location>,
    pub claimed_at: BTreeSet<Location>,
}

struct Candidate<'a> {
    account: &'a Account<'a>,
    reads_owner: bool,
    rank: (Runs, Affinity),
}

impl Source {
    /// `None` if the folder holds no Go source.
    pub fn read(
        folder: &Path,
        installations: &[Installation],
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let analysis = ownerrefs_go_source::analyse(folder)
            .with_context(|| format!("cannot read the folder {}", folder.display()))?;
        if !analysis.unreadable.is_empty() {
            let files = some_of(analysis.unreadable.iter().map(|file| super::shown(file)));
            notes
                .push(format!("could not read all the Go source, so it removes no guess: {files}"));
        }
        if analysis.files == 0 {
            return Ok(None);
        }
        let places: BTreeSet<_> = analysis.references.iter().map(|it| &it.place).collect();
        notes.push(format!(
            "{}: read {}, with {}",
            folder.display(),
            counted(analysis.files, "Go file"),
            counted(places.len(), "blocking reference")
        ));
        let is_controller = !analysis.references.is_empty()
            || CONTROLLER_NAMES.iter().any(|name| analysis.names.contains(*name));
        let names =
            analysis.names.iter().filter(|_| is_controller && analysis.unreadable.is_empty());
        let mentions =
            names.flat_map(|it| [it.to_ascii_lowercase(), conventional_plural(it)]).collect();
        let programs = Programs::new(&analysis.programs, installations);
        Ok(Some(Self { analysis, programs, mentions }))
    }

    /// Whether it holds a controller, and all of it was read.
    pub fn is_telling(&self) -> bool {
        !self.mentions.is_empty()
    }

    /// Whether this is source that deals with `resource`, so that its silence means something.
    pub fn deals_with(&self, resource: &Resource, kinds: &Kinds) -> bool {
        let kind = kinds.get(resource).map(|known| known.kind.to_ascii_lowercase());
        self.mentions.contains(&kind.unwrap_or_else(|| resource.plural.clone()))
    }

    pub fn judge(
        &self,
        (installation, kinds): (&Installation, &Kinds),
        accounts: &[Account],
        needs: &mut Needs,
        doubts: &mut Doubts,
    ) {
        let resolver = Resolver::new(installation, kinds);
        let accounts = accounts
            .iter()
            .filter(|it| it.is_service_account() && it.standing > Standing::Kubernetes);
        let accounts: Vec<_> =
            accounts.map(|it| (it, self.programs.of(it, installation))).collect();
        let (mut claimed, mut unclaimed) = (BTreeSet::new(), BTreeSet::new());
        for reference in &self.analysis.references {
            let dependents = reference.dependents.iter().map(|kind| resolver.resource(kind));
            let dependents: Vec<_> = dependents.collect::<Option<_>>().unwrap_or_default();
            let writers = accounts.iter().filter(|(account, _)| {
                dependents.is_empty() || dependents.iter().any(|it| account.may_anywhere(WRITE, it))
            });
            let writers =
                writers.map(|(account, own)| (*account, self.programs.runs(own, reference)));
            let place = location(&reference.place);
            let Some(owner) = reference.owner.as_ref().and_then(|kind| resolver.resource(kind))
            else {
                let makers = writers.filter(|(_, runs)| *runs > Runs::No);
                doubts
                    .unknown_owner
                    .extend(makers.map(|it| (it.0.user.name.clone(), place.clone())));
                doubts.unresolved_at.insert(place);
                continue;
            };
            let candidates = writers.filter_map(|it| Candidate::new(it, &owner, &dependents));
            let makers = makers(candidates.collect(), reference, &dependents);
            if makers.is_empty() {
                unclaimed.insert(owner.plural.clone());
                doubts.unclaimed_at.insert(place);
            } else {
                claimed.insert(owner.plural.clone());
                doubts.claimed_at.insert(place);
            }
            let found = Found { reference, owner: &owner, dependents: &dependents, kinds };
            found.blame(&makers, needs);
        }
        doubts.unclaimed.extend(&unclaimed - &claimed);
    }
}

fn location(place: &Place) -> Location {
    Location { file: super::shown(&place.file).into(), line: place.line }
}

impl<'a> Candidate<'a> {
    fn new(
        (account, runs): (&'a Account<'a>, Runs),
        owner: &Resource,
        dependents: &[Resource],
    ) -> Option<Self> {
        let creates = match dependents {
            [] => account.scopes().any(|scope| guesses::created(account, owner, scope).is_some()),
            _ => dependents.iter().any(|it| account.may_anywhere(&["create"], it)),
        };
        let affinity =
            account.scopes().map(|scope| account.affinity(owner, creates, scope)).max()?;
        let reads_owner = account.may_anywhere(READ, owner);
        (creates || !dependents.is_empty()).then_some(Self {
            account,
            reads_owner,
            rank: (runs, affinity),
        })
    }
}

/// The accounts that fit a reference best, and how likely it is that they make it.
fn makers<'a>(
    mut candidates: Vec<Candidate<'a>>,
    reference: &Reference,
    dependents: &[Resource],
) -> Vec<(&'a Account<'a>, Likelihood)> {
    // Code that reads its owners cannot get this far without that right. Its feature is switched off.
    let is_handed_its_owner = !reference.reads_owner && !dependents.is_empty();
    let has_reader = candidates.iter().any(|it| it.reads_owner && it.rank.0 > Runs::No);
    candidates
        .retain(|it| it.reads_owner || (is_handed_its_owner && !has_reader && it.rank.1.creates));
    let best = candidates.iter().map(|candidate| candidate.rank).max();
    candidates.retain(|candidate| Some(candidate.rank) == best);
    let is_alone = candidates.len() == 1;
    let likelihood = |candidate: &Candidate| {
        let fits = candidate.rank.0 > Runs::No && (candidate.reads_owner || is_alone);
        if fits && reference.always_blocks { Likelihood::Likely } else { Likelihood::Possible }
    };
    candidates.iter().map(|candidate| (candidate.account, likelihood(candidate))).collect()
}

/// A reference whose owner is known.
struct Found<'a> {
    reference: &'a Reference,
    owner: &'a Resource,
    dependents: &'a [Resource],
    kinds: &'a Kinds,
}

impl Found<'_> {
    fn blame(&self, makers: &[(&Account, Likelihood)], needs: &mut Needs) {
        let blocks = Act::Blocks(self.owner.clone());
        let holds = |account: &Account| {
            account.scopes().any(|it| account.covers(&blocks.access(self.kinds, it)))
        };
        let holders: Vec<_> =
            makers.iter().map(|(account, _)| *account).filter(|it| holds(it)).collect();
        for &(account, likelihood) in makers {
            // Of two that fit alike, the one with the grant is the one that needs it. A namesake is a copy.
            let is_explained =
                !holds(account) && holders.iter().any(|it| it.short_name() != account.short_name());
            if is_explained {
                continue;
            }
            let mut written = self.dependents.to_vec();
            written.retain(|dependent| account.may_anywhere(WRITE, dependent));
            if needs.wherever_bound(account, &blocks, &written, self.kinds) {
                // A built-in owner is often the operator's own Deployment or Pod, in its own namespace.
                let is_local = self.owner.is_built_in()
                    && holds(account)
                    && !written.iter().any(|it| self.kinds.is_cluster_scoped(it));
                let likelihood = if is_local { Likelihood::Possible } else { likelihood };
                let claim = format!("makes {} blocking owners", printable(&self.owner.plural, 63));
                self.show(needs, (account, &blocks), likelihood, claim);
            }
            // If it cannot create the dependent, it must be adding the reference to one that exists.
            if let [dependent] = &written[..]
                && !account.may_anywhere(&["create"], dependent)
            {
                let adopts = Act::ChangesOwners(dependent.clone(), String::new());
                if needs.wherever_bound(account, &adopts, &written, self.kinds) {
                    let claim =
                        format!("gives existing {} an owner", printable(&dependent.plural, 63));
                    self.show(needs, (account, &adopts), likelihood, claim);
                }
            }
        }
    }

    fn show(
        &self,
        needs: &mut Needs,
        (account, act): (&Account, &Act),
        likelihood: Likelihood,
        claim: String,
    ) {
        let Reference { place, made_at, always_blocks, .. } = self.reference;
        let name = |resource: &Resource| {
            printable(self.kinds.get(resource).map_or(&resource.plural, |known| &known.kind), 63)
        };
        let mut message = format!("a reference to {}", name(self.owner));
        if let [dependent] = self.dependents {
            message += &format!(" is set on {}", name(dependent));
        } else {
            message += " is made";
        }
        message += if *always_blocks { ", and it blocks" } else { ", and it blocks on some paths" };
        if made_at != place {
            message += &format!(", through {}", location(made_at));
        }
        let evidence = Evidence { from: Origin::Source, message, location: Some(location(place)) };
        let sign = || Sign { likelihood, claim, evidence, object: None };
        needs.of(account, act).shown_by(Origin::Source, likelihood, sign);
    }
}
