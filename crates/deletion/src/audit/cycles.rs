//! Objects that own each other.

use ownerrefs_model::{
    report::{Finding, Id, Likelihood},
    snapshot::{Scope, Standing},
};
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use super::advisor::Advisor;
use crate::steps::{Rank, Step};

pub fn findings(scope: &Scope, advisor: &mut Advisor) -> Vec<Finding> {
    let graph = advisor.graph;
    let references = |index: usize| {
        let object = &graph[index];
        let references = object.references().iter().enumerate();
        references.filter_map(move |(place, it)| {
            Some((place, it, graph.owner(object.as_dependent(), it).ok()?))
        })
    };
    let edges =
        (0..graph.objects.len()).flat_map(|index| references(index).map(move |it| (index, it.2)));
    let components = kosaraju_scc(&DiGraph::<(), (), usize>::from_edges(edges));
    let cycles = components.iter().filter(|members| members.len() > 1);
    let mut cycles: Vec<Vec<_>> =
        cycles.map(|it| it.iter().map(|node| node.index()).collect()).collect();
    cycles.iter_mut().for_each(|members| members.sort_unstable());
    cycles.sort();
    // Once all are terminating, the cycle shows in the tree of that deletion.
    cycles.retain(|members| members.iter().any(|&index| !graph[index].is_terminating()));

    let findings = cycles.iter().filter_map(|members| {
        let first = members.iter().find(|&&index| scope.contains(graph, index))?;
        let inner = members.iter().flat_map(|&index| references(index).map(move |it| (index, it)));
        let inner = inner.filter(|(_, (.., owner))| members.binary_search(owner).is_ok());
        let (index, (place, reference, owner)) = inner.min_by_key(|(_, it)| it.1.controller == Some(true))?;
        let [dependent, owner] = [index, owner].map(|index| graph.name(index));
        let message = format!(
            "a cycle of owners runs through {}: they outlive any other owner, and can hang if two are deleted in the foreground at once",
            graph.names(members.iter().copied())
        );
        let advice = format!(
            "Remove the reference that is wrong, and correct what sets it. If {owner} should not own {dependent}:"
        );
        let step = Rank::Cure.step(advice, advisor.kubectl.remove_reference(&dependent, place, &reference.uid));
        // An object whose other owners are all gone is collected once it loses the owner in the cycle.
        let others = graph[index].references().iter().filter(|it| it.uid != reference.uid);
        let mut others = others.map(|it| graph.standing(index, it)).peekable();
        let is_going = |standing| match standing {
            Standing::Exists(owner) => graph[owner].is_leaving(),
            other => other == Standing::Gone,
        };
        let is_collected = others.peek().is_some() && others.all(is_going);
        let steps = vec![Step { deletes: is_collected.then_some(index), ..step }];
        let finding = graph.finding(*first, Id::OwnershipCycle, Likelihood::Certain, message);
        Some(advisor.advise(finding.into_warning(), steps, Vec::new()))
    });
    findings.collect()
}
