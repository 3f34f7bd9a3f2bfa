//! What Kubernetes and the known controllers do after a deletion, given that every finalizer is
//! removed in the end. `impact` shows the forecast, and `audit` forecasts each step before it prints the step.

mod blind_spots;
pub mod loss;
mod losses;
pub mod pruning;
mod run;
mod side_effects;
pub mod storage;

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

use owner_references_policy::object::OwnerReference;
use ownerrefs_model::snapshot::{Graph, Standing};

use self::run::Run;
use crate::{
    finalizers::{self, Release},
    guard::Guard,
    marks::Mark,
};

/// As for `kubectl delete --cascade`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Cascade {
    /// The object goes first, and then its dependents
    Background,
    /// The object waits for its blocking dependents
    Foreground,
    /// The dependents stay
    Orphan,
}

#[derive(Clone, Copy)]
pub enum Fate<'a> {
    Deleted(Cascade, Reason),
    /// The object loses its owner reference, and stays.
    Orphaned,
    Kept(Keeper<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Asked,
    Collected,
    Contained,
    /// By its reclaim or deletion policy.
    Reclaimed,
    OnDeletedNode,
    /// A controller such as Argo CD has the object on its own list.
    Pruned,
    /// The Secret holds the token of a deleted ServiceAccount.
    Token,
    /// The object is terminating, and the last object that it waits for goes.
    Released,
    /// By a deletion that is already under way.
    Doomed,
    /// The guard was keeping the object, and is itself deleted.
    Unguarded,
    /// The object is deleted unless this condition holds, which the snapshot cannot show.
    Unless(&'static str),
}

impl Fate<'_> {
    /// The fate of an object that a tool deletes, given the object's mark for that tool.
    pub fn under(mark: Option<Mark>, cascade: Cascade, reason: Reason) -> Self {
        match mark {
            None => Self::Deleted(cascade, reason),
            Some(Mark::MayKeep(condition)) => Self::Deleted(cascade, Reason::Unless(condition)),
            Some(Mark::Keeps(why)) => Self::Kept(Keeper::Mark(why)),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Keeper<'a> {
    Owner(usize),
    /// An owner that may exist.
    Unknown(&'a OwnerReference),
    /// An owner that the garbage collector cannot look up.
    Unresolvable(&'a OwnerReference),
    /// Its reclaim or deletion policy.
    Policy,
    /// A mark for the tool that deletes, in words.
    Mark(&'static str),
    Guard,
}

/// An object that a forecast starts from.
pub type Seed<'a> = (usize, Fate<'a>);

/// An object that goes with the cascade that its finalizers give.
pub fn going(index: usize, reason: Reason) -> Seed<'static> {
    (index, Fate::Deleted(Cascade::Background, reason))
}

#[derive(Default)]
pub struct Forecast<'a> {
    /// Each object's fate, and the object whose deletion causes that fate.
    outcomes: HashMap<usize, (Fate<'a>, Option<usize>)>,
    /// The objects in the order in which the deletion reaches them.
    reached: Vec<usize>,
    /// The [`Reason::Unless`] of each object, or of a deletion that leads to the object.
    conditions: HashMap<usize, &'static str>,
}

impl<'a> Forecast<'a> {
    pub fn fates(&self) -> impl Iterator<Item = (usize, Fate<'a>)> {
        self.reached.iter().map(|index| (*index, self.outcomes[index].0))
    }

    pub fn fate(&self, index: usize) -> Option<Fate<'a>> {
        self.outcomes.get(&index).map(|outcome| outcome.0)
    }

    pub fn cause(&self, index: usize) -> Option<usize> {
        self.outcomes.get(&index)?.1
    }

    pub fn condition(&self, index: usize) -> Option<&'static str> {
        self.conditions.get(&index).copied()
    }

    /// `None` unless the object is deleted.
    pub fn reason(&self, index: usize) -> Option<Reason> {
        match self.fate(index)? {
            Fate::Deleted(_, reason) => Some(reason),
            _ => None,
        }
    }

    pub fn orphans(&self, index: usize) -> bool {
        matches!(self.fate(index), Some(Fate::Deleted(Cascade::Orphan, _)))
    }

    pub fn is_deleted(&self, index: usize) -> bool {
        self.reason(index).is_some()
    }

    pub fn deleted(&self) -> impl Iterator<Item = usize> {
        self.reached.iter().copied().filter(|&index| self.is_deleted(index))
    }
}

/// What all the forecasts about one graph share, so that a forecast's cost depends only on the objects that it reaches.
pub struct Forecaster<'a> {
    pub graph: &'a Graph<'a>,
    pub guard: &'a Guard<'a>,
    /// The objects that other deletions are assumed to remove. As owners, these objects keep nothing.
    going: HashSet<usize>,
    /// For each object, the terminating objects that wait until someone deletes that object.
    waiting: BTreeMap<usize, Vec<usize>>,
    /// For each waiting object, how many of the objects that it waits for would stay.
    awaited: HashMap<usize, usize>,

    cache: Cache<'a>,
    /// The Applications to which Argo CD's console adds its finalizer, each with any doubt that the console is used.
    pub from_console: HashMap<usize, Option<Mark>>,
}

/// What is worked out when it is first needed.
#[derive(Default)]
struct Cache<'a> {
    keepers: RefCell<HashMap<usize, Rc<[Keeper<'a>]>>>,
    /// The PVCs by `NAMESPACE/NAME`, without the name's ordinal.
    claim_stems: OnceCell<HashMap<String, Vec<usize>>>,
    /// The volumes by their CSI handle.
    handles: OnceCell<HashMap<&'a str, usize>>,
}

impl<'a> Forecaster<'a> {
    pub fn new(graph: &'a Graph, guard: &'a Guard<'a>) -> Self {
        Self::assuming(graph, guard, HashSet::new())
    }

    /// For one of several stuck deletions. The steps for the others may have been taken by then.
    pub fn for_steps(graph: &'a Graph, guard: &'a Guard<'a>) -> Self {
        let all = Self::new(graph, guard).under_way();
        Self::assuming(graph, guard, all.deleted().filter(|&index| !all.orphans(index)).collect())
    }

    fn assuming(graph: &'a Graph, guard: &'a Guard<'a>, going: HashSet<usize>) -> Self {
        let (waiting, awaited, cache, from_console) = Default::default();
        let mut forecaster = Self { graph, guard, going, waiting, awaited, cache, from_console };
        for (index, object) in graph.all().filter(|(_, it)| it.is_terminating()) {
            let mut finalizers = finalizers::with_implied(object, graph);
            finalizers
                .retain(|it| it.known.is_some_and(|it| matches!(it.release, Release::Delete(_))));
            let awaited: HashSet<_> =
                finalizers.iter().flat_map(|it| it.waits_for(graph, index)).collect();
            let staying = awaited.iter().filter(|&&other| forecaster.stays(other)).count();
            forecaster.awaited.insert(index, staying);
            awaited.iter().for_each(|&it| forecaster.waiting.entry(it).or_default().push(index));
        }
        forecaster
    }

    fn stays(&self, index: usize) -> bool {
        !self.graph[index].is_terminating() && !self.going.contains(&index)
    }

    /// What follows from the `seeds`, through at most `horizon` further objects in a row that are terminating.
    pub fn forecast(
        &self,
        seeds: impl IntoIterator<Item = Seed<'a>>,
        horizon: usize,
    ) -> Forecast<'a> {
        Run::new(self, seeds, horizon, true).forecast
    }

    /// What follows from the `seeds` without the guard.
    pub fn unguarded(&self, seeds: impl IntoIterator<Item = Seed<'a>>) -> Forecast<'a> {
        Run::new(self, seeds, usize::MAX, false).forecast
    }

    /// A forecast that also marks as doomed each spared object which a deletion already under way will take.
    pub fn preview(&self, seeds: &[Seed<'a>]) -> Forecast<'a> {
        let mut run = Run::new(self, seeds.iter().copied(), usize::MAX, true);
        let spared = run.forecast.fates().filter(|(_, fate)| {
            matches!(fate, Fate::Orphaned | Fate::Kept(Keeper::Owner(_) | Keeper::Mark(_)))
        });
        let spared: Vec<_> = spared.map(|(index, _)| index).collect();
        if spared.is_empty() {
            return run.forecast;
        }
        let doomed = self.forecast(seeds.iter().copied().chain(self.terminating()), usize::MAX);
        let mut seen = HashSet::new();
        for top in spared {
            let mut below = vec![top];
            while let Some(index) = below.pop() {
                if doomed.is_deleted(index) {
                    run.doom(index, if index == top { run.forecast.cause(top) } else { Some(top) });
                } else if seen.insert(index) {
                    below.extend(self.graph.dependents(index).iter().map(|it| it.0));
                }
            }
        }
        run.forecast
    }

    /// What goes if every deletion that is under way ends, and all the garbage is collected.
    pub fn under_way(&self) -> Forecast<'a> {
        let awaited = self.waiting.keys().map(|&index| going(index, Reason::Asked));
        self.unguarded(self.begun().chain(awaited))
    }

    /// The objects that are terminating, and the objects whose owners are gone.
    pub fn begun(&self) -> impl Iterator<Item = Seed<'a>> {
        let garbage = (0..self.graph.objects.len()).filter(|&index| self.is_garbage(index));
        self.terminating().chain(garbage.map(|index| going(index, Reason::Collected)))
    }

    fn terminating(&self) -> impl Iterator<Item = Seed<'a>> {
        let terminating = self.graph.all().filter(|(_, it)| it.is_terminating());
        terminating.map(|(index, _)| going(index, Reason::Doomed))
    }

    /// Whether the object has owners, and all of them are gone.
    pub fn is_garbage(&self, index: usize) -> bool {
        let references = self.graph[index].references();
        !references.is_empty()
            && references.iter().all(|it| self.graph.standing(index, it) == Standing::Gone)
    }

    /// What could keep the garbage collector from deleting an object, the surest first.
    fn keepers(&self, index: usize) -> Rc<[Keeper<'a>]> {
        let stays = |owner: usize| !self.graph[owner].is_leaving() && !self.going.contains(&owner);
        let rank = |reference| match self.graph.standing(index, reference) {
            Standing::Unresolvable => Some((0, Keeper::Unresolvable(reference))),
            Standing::Exists(owner) => stays(owner).then_some((1, Keeper::Owner(owner))),
            Standing::Unknown => Some((2, Keeper::Unknown(reference))),
            Standing::Gone => None,
        };
        let find = || {
            let mut ranked = Vec::from_iter(self.graph[index].references().iter().filter_map(rank));
            ranked.sort_by_key(|(rank, _)| *rank);
            ranked.into_iter().map(|(_, keeper)| keeper).collect()
        };
        self.cache.keepers.borrow_mut().entry(index).or_insert_with(find).clone()
    }
}
