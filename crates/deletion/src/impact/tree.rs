//! A forecast as trees. Each object stands under the object whose deletion decides its fate.

use std::collections::{HashMap, VecDeque};

use owner_references_policy::text::printable;
use ownerrefs_model::{
    report::{Holder, Likelihood},
    snapshot::Graph,
    words::owner_in_words,
};

use super::hangs::Hang;
use crate::{
    forecast::{Fate, Forecast, Keeper, Reason, loss::Loss},
    steps::grouped,
};

/// Beyond this many, siblings that are alike and harmless are only counted.
const MAX_ALIKE: usize = 10;

struct Drawing<'a> {
    graph: &'a Graph<'a>,
    forecast: &'a Forecast<'a>,
    children: HashMap<Option<usize>, Vec<usize>>,
    alarms: HashMap<usize, Vec<&'static str>>,
    roots: VecDeque<usize>,
}

/// The trees start from the forecast's seeds, unless there are other `roots`.
pub fn draw<'a>(
    graph: &'a Graph,
    forecast: &'a Forecast,
    roots: Option<&[usize]>,
    losses: &[Loss],
    hangs: &[Hang],
) -> Vec<Holder> {
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    forecast.fates().for_each(|(it, _)| children.entry(forecast.cause(it)).or_default().push(it));
    let mut worst = HashMap::new();
    for Hang { index, likelihood, .. } in hangs {
        let so_far = worst.entry(*index).or_insert(*likelihood);
        *so_far = *likelihood.max(so_far);
    }
    let hanging = worst
        .into_iter()
        .map(|(index, it)| (index, if it == Likelihood::Possible { "MAY HANG" } else { "HANGS" }));
    let mut alarms: HashMap<_, Vec<_>> = HashMap::new();
    for (index, alarm) in losses.iter().map(|it| (it.index, it.alarm())).chain(hanging) {
        alarms.entry(index).or_default().push(alarm);
    }
    let roots = roots.map(Vec::from).or(children.remove(&None)).unwrap_or_default().into();
    let mut drawing = Drawing { graph, forecast, children, alarms, roots };
    std::iter::from_fn(|| drawing.roots.pop_front().map(|root| drawing.node(root, 0))).collect()
}

impl Drawing<'_> {
    fn node(&mut self, index: usize, depth: usize) -> Holder {
        let mut message = format!("{} {}", self.graph.name(index), self.fate(index));
        let alarm = self.alarms.get(&index).map(|marks| marks.join(", "));
        let mut held_by = Vec::new();
        if depth < Holder::MAX_DEPTH {
            let children = self.children.remove(&Some(index)).unwrap_or_default();
            let key = |&child: &usize| (self.graph[child].group_and_kind(), self.fate(child));
            for alike in grouped(children.into_iter(), key) {
                held_by.extend(self.siblings(&alike, depth + 1));
            }
        } else if self.children.contains_key(&Some(index)) {
            self.roots.push_back(index);
            message += " (continued below)";
        }
        Holder { message, alarm, held_by, ..Holder::default() }
    }

    fn siblings(&mut self, alike: &[usize], depth: usize) -> Vec<Holder> {
        let (mut nodes, mut left_out) = (Vec::new(), 0);
        for &index in alike {
            let is_plain =
                !self.alarms.contains_key(&index) && !self.children.contains_key(&Some(index));
            if is_plain && nodes.len() >= MAX_ALIKE {
                left_out += 1;
            } else {
                nodes.push(self.node(index, depth));
            }
        }
        if left_out > 0 {
            let kind = printable(&self.graph[alike[0]].kind, 63);
            let message =
                format!("and likewise {left_out} more of kind {kind} (-o json lists them)");
            nodes.push(Holder { message, ..Holder::default() });
        }
        nodes
    }

    fn fate(&self, index: usize) -> String {
        let keeper = match self.forecast.fate(index) {
            Some(Fate::Deleted(_, reason)) => return deletion_in_words(reason),
            Some(Fate::Orphaned) => return "would be orphaned".into(),
            Some(Fate::Kept(keeper)) => keeper,
            None => Keeper::Policy,
        };
        match keeper {
            Keeper::Policy => "would be kept".into(),
            Keeper::Guard => "would be kept by the deletion guard".into(),
            Keeper::Mark(mark) => format!("would be kept, since {mark}"),
            Keeper::Owner(owner) if owner == index => "would survive, since it owns itself".into(),
            Keeper::Owner(owner) => {
                format!("would survive through its other owner {}", self.graph.name(owner))
            }
            Keeper::Unknown(owner) => {
                format!("would survive if its other owner {} exists", owner_in_words(owner))
            }
            Keeper::Unresolvable(owner) => format!(
                "would survive, since the garbage collector cannot look up its owner {}",
                owner_in_words(owner)
            ),
        }
    }
}

fn deletion_in_words(reason: Reason) -> String {
    match reason {
        Reason::Asked | Reason::Collected | Reason::Contained => "would be deleted".into(),
        Reason::Reclaimed => "would be deleted with its storage".into(),
        Reason::OnDeletedNode => "would be deleted with its node".into(),
        Reason::Pruned => "would be deleted by that object's controller".into(),
        Reason::Token => "would be deleted with its ServiceAccount".into(),
        Reason::Released => "is terminating, and would go once nothing uses it".into(),
        Reason::Doomed => "would be deleted anyway, by a deletion that is under way".into(),
        Reason::Unguarded => "would be deleted, since the guard would no longer keep it".into(),
        Reason::Unless(condition) => format!("would be deleted, unless {condition}"),
    }
}
