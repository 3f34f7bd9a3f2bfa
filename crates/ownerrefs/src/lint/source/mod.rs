//! Evidence from Go source: which account runs the code that makes each blocking reference.

mod blame;
mod fit;
mod programs;
mod resolve;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::Path,
};

use anyhow::{Context, Result};
use owner_references_policy::kinds::conventional_plural;
use ownerrefs_go_source::{Analysis, Place};
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    manifest::Location,
    words::{counted, some_of},
};

use self::{
    blame::Found,
    fit::{Candidate, Fit, Rank},
    programs::Programs,
    resolve::Resolver,
};
use super::{
    accounts::{Account, Directory, Standing},
    installation::Installation,
    needs::Needs,
};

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
    /// For each reference, the best fit in any installation, and that account's name.
    best: Vec<Option<(Rank, String)>>,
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
            let files =
                some_of(analysis.unreadable.iter().map(|file| crate::sources::input::shown(file)));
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
        Ok(Some(Self { analysis, programs, mentions, best: Vec::new() }))
    }

    /// Whether it holds a controller, and all of it was read.
    pub fn is_telling(&self) -> bool {
        !self.mentions.is_empty()
    }

    /// Whether this is source that deals with `resource`, so that its silence means something.
    pub fn deals_with(&self, resource: &GroupResource, kinds: &Kinds) -> bool {
        let kind = kinds.get(resource).map(|known| known.kind.to_ascii_lowercase());
        self.mentions.contains(&kind.unwrap_or_else(|| resource.resource.clone()))
    }

    /// Finds the best fit for each reference among all installations. One of them may lack the operator.
    pub fn survey(&mut self, installations: &[Installation], kinds: &Kinds) {
        let mut best: Vec<Option<(Rank, String)>> = vec![None; self.analysis.references.len()];
        for installation in installations {
            let accounts = Directory::new(installation).accounts();
            for (best, fit) in best.iter_mut().zip(self.fits((installation, kinds), &accounts)) {
                let here =
                    fit.candidates.iter().map(|it| (it.rank, it.account.short_name().into()));
                *best = here.chain(best.take()).max();
            }
        }
        self.best = best;
    }

    pub fn judge(
        &self,
        (installation, kinds): (&Installation, &Kinds),
        accounts: &[Account],
        needs: &mut Needs,
        doubts: &mut Doubts,
    ) {
        let (mut claimed, mut unclaimed) = (BTreeSet::new(), BTreeSet::new());
        for (index, fit) in self.fits((installation, kinds), accounts).into_iter().enumerate() {
            let place = location(&fit.reference.place);
            let Some(owner) = &fit.owner else {
                let makers =
                    fit.candidates.iter().map(|it| (it.account.user.name.clone(), place.clone()));
                doubts.unknown_owner.extend(makers);
                doubts.unresolved_at.insert(place);
                continue;
            };
            if fit.candidates.is_empty() {
                unclaimed.insert(owner.resource.clone());
                doubts.unclaimed_at.insert(place);
                continue;
            }
            claimed.insert(owner.resource.clone());
            doubts.claimed_at.insert(place);
            // An account that runs nothing here is a stand-in, if another fits better elsewhere.
            let is_stand_in = |Candidate { account, rank, .. }: &Candidate| {
                let best = self.best.get(index).and_then(Option::as_ref);
                !installation.workloads.contains_key(&account.user.name)
                    && best.is_some_and(|(best, name)| best > rank && name != account.short_name())
            };
            let makers = fit.candidates.iter().filter(|candidate| !is_stand_in(candidate));
            let makers: Vec<_> = makers.map(|it| (it.account, fit.likelihood(it))).collect();
            Found { reference: fit.reference, owner, dependents: &fit.dependents, kinds }
                .blame(&makers, needs);
        }
        doubts.unclaimed.extend(&unclaimed - &claimed);
    }

    fn fits<'a>(
        &'a self,
        (installation, kinds): (&Installation, &Kinds),
        accounts: &'a [Account],
    ) -> Vec<Fit<'a>> {
        let resolver = Resolver::new(installation, kinds);
        let accounts = accounts
            .iter()
            .filter(|it| it.is_service_account() && it.standing > Standing::Kubernetes);
        let accounts: Vec<_> =
            accounts.map(|it| (it, self.programs.of(it, installation))).collect();
        let fit = |reference| {
            let runners = accounts
                .iter()
                .map(|(account, own)| (*account, self.programs.runs(own, reference)));
            Fit::new(reference, &resolver, runners)
        };
        self.analysis.references.iter().map(fit).collect()
    }
}

fn location(place: &Place) -> Location {
    Location { file: crate::sources::input::shown(&place.file).into(), line: place.line }
}
