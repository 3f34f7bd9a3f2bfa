//! Objects that own each other.

use ownerrefs_model::{
    report::{Finding, Id, Likelihood},
    snapshot::{Graph, Scope},
    words::some_of,
};
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use crate::{
    kubectl::Kubectl,
    steps::{Rank, in_order},
};

pub fn findings(graph: &Graph, scope: &Scope, kubectl: &Kubectl) -> Vec<Finding> {
    let references = |index: usize| {
        let object = &graph.objects[index];
        let references = object.metadata.owner_references.iter().enumerate();
        references.filter_map(move |(place, it)| {
            Some((place, it, graph.owner(object.as_dependent(), it).ok()?))
        })
    };
    let edges =
        (0..graph.objects.len()).flat_map(|index| references(index).map(move |it| (index, it.2)));
    let components = kosaraju_scc(&DiGraph::<(), (), usize>::from_edges(edges));
    let mut cycles: Vec<Vec<_>> = components
        .into_iter()
        .filter(|members| members.len() > 1)
        .map(|members| members.into_iter().map(|node| node.index()).collect())
        .collect();
    cycles.iter_mut().for_each(|members| members.sort_unstable());
    cycles.sort();
    // Once all are terminating, the cycle shows in the tree of that deletion.
    cycles.retain(|members| members.iter().any(|&index| !graph.objects[index].is_terminating()));

    let findings = cycles.iter().filter_map(|members| {
        let first = members.iter().find(|&&index| scope.contains(graph, index))?;
        let inner = members.iter().flat_map(|&index| references(index).map(move |it| (index, it)));
        let inner = inner.filter(|(_, (.., owner))| members.binary_search(owner).is_ok());
        let (index, (place, reference, owner)) = inner.min_by_key(|(_, it)| it.1.controller == Some(true))?;
        let [dependent, owner] = [index, owner].map(|index| graph.objects[index].name());
        let message = format!(
            "a cycle of owners runs through {}: they outlive any other owner, and can hang if two are deleted in the foreground at once",
            some_of(members.iter().map(|&index| graph.objects[index].name().to_string()))
        );
        let advice = format!(
            "Remove the reference that is wrong, and correct what sets it. If {owner} should not own {dependent}:"
        );
        let step = Rank::Cure.step(advice, kubectl.remove_reference(&dependent, place, &reference.uid));
        let finding = Finding::about(graph, *first, Id::OwnershipCycle, Likelihood::Certain, message);
        Some(Finding { next_steps: in_order(vec![step]), ..finding.into_warning() })
    });
    findings.collect()
}
