//! The objects that would stay, but lose something that they need.

use std::collections::{BTreeMap, HashMap, HashSet};

use ownerrefs_model::{
    kinds::names::{SERVERS, WORKLOADS},
    report::{Finding, Id, Likelihood},
    snapshot::{Graph, Object},
};

use crate::{
    finalizers::{self, Finalizer},
    forecast::Forecast,
    outages::Outages,
};

/// Field managers that many programs share.
const ANONYMOUS: [&str; 6] = ["app", "controller", "helm", "main", "manager", "operator"];
const ROLES: [&str; 4] = ["controller", "manager", "operator", "provider"];
/// Parts of a domain that name no project.
const COMMON: [&str; 9] = [
    "apps",
    "cloud",
    "cluster",
    "core",
    "finalizer",
    "finalizers",
    "k8s",
    "kubernetes",
    "services",
];

/// For an object and one of its finalizers, the deleted workload that would have removed that.
pub type Operators<'a> = BTreeMap<(usize, &'a str), (usize, Likelihood)>;

pub fn findings(forecast: &Forecast, outages: &Outages, operators: &Operators) -> Vec<Finding> {
    let graph = outages.graph;
    let finding = |index: usize, likelihood, why: String| {
        let message = format!("{} would be deleted, but {why}", graph.name(index));
        graph.finding(index, Id::StillNeeded, likelihood, message)
    };
    let mut findings = Vec::new();
    for (needed, users) in workloads(graph, forecast) {
        let why = format!("is needed by {}, which would stay", graph.names(users));
        findings.push(finding(needed, Likelihood::Likely, why));
    }
    let mut carriers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (&(index, finalizer), &operator) in
        operators.iter().filter(|(it, _)| !forecast.is_deleted(it.0))
    {
        carriers.entry((operator, finalizer)).or_default().push(index);
    }
    for (((operator, likelihood), finalizer), carriers) in carriers {
        let why = format!(
            "seems to be the controller that removes the finalizer {} from {}, whose deletion would then hang",
            Finalizer::new(finalizer, None).quoted(),
            graph.names(carriers)
        );
        findings.push(finding(operator, likelihood, why));
    }
    let mut seen = HashSet::new();
    for outage in outages.foreseen().filter(|it| seen.insert(it.object.to_string())) {
        let message = format!("requests would fail afterwards: {}", outage.message);
        let mut finding = Finding::new(Id::StillNeeded, outage.likelihood, message, None);
        finding.subject.object = Some(outage.object.clone());
        findings.push(finding);
    }
    findings
}

/// Each deleted object, with the workloads that stay and need it. A Deployment stands for its pods.
fn workloads(graph: &Graph, forecast: &Forecast) -> BTreeMap<usize, Vec<usize>> {
    let stays = |index: usize| !forecast.is_deleted(index) && !graph[index].is_terminating();
    let mut users: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, object) in graph.all().filter(|(index, it)| !it.needs.is_empty() && stays(*index)) {
        if graph
            .owners(object)
            .any(|it| stays(it) && WORKLOADS.contains(&graph[it].group_and_kind()))
        {
            continue;
        }
        let needed: HashSet<_> =
            object.needs.iter().filter_map(|link| graph.follow(object, link)).collect();
        for needed in needed.into_iter().filter(|&it| forecast.is_deleted(it)) {
            users.entry(needed).or_default().push(index);
        }
    }
    users
}

/// Nothing records which workload removes a finalizer, so this goes by names.
pub fn operators<'a>(graph: &'a Graph, forecast: &Forecast) -> Operators<'a> {
    let mut by_word: HashMap<_, Vec<_>> = HashMap::new();
    for (index, server) in graph.all().filter(|(_, it)| SERVERS.contains(&it.group_and_kind())) {
        let words = server.metadata.name.split('-').chain(server.namespace.split('-'));
        words.for_each(|word| by_word.entry(word).or_default().push(index));
    }
    // If another workload fits equally well and is not deleted, that workload may be the operator.
    let rank = |&(index, likelihood): &(usize, Likelihood)| {
        (likelihood, !forecast.is_deleted(index), index)
    };
    // A workload that fits has every word of the clue, so the rarest word narrows the search.
    let best = |clue: &str, likelihood| {
        let having = clue.split('-').map(|word| by_word.get(word).map_or(&[][..], Vec::as_slice));
        let rarest = having.min_by_key(|it| it.len())?.iter();
        let fitting = rarest.filter(|it| fits(&graph[**it], clue, likelihood));
        fitting.map(|it| (*it, likelihood)).max_by_key(rank)
    };
    let (mut operators, mut known) = (Operators::new(), HashMap::new());
    for (index, object) in graph.all() {
        for finalizer in finalizers::of(object).into_iter().filter(|it| it.known.is_none()) {
            let manager =
                object.manager_of_finalizer(finalizer.name).map(|it| (it, Likelihood::Likely));
            let domains = [finalizer.domain(), object.group()];
            let words = domains.into_iter().flat_map(|it| it.rsplit('.').skip(1));
            let clues = manager.into_iter().chain(words.map(|it| (it, Likelihood::Possible)));
            let best_of_each = clues.filter_map(|(clue, likelihood)| {
                *known.entry((clue, likelihood as u8)).or_insert_with(|| best(clue, likelihood))
            });
            let operator = best_of_each.max_by_key(rank).filter(|it| forecast.is_deleted(it.0));
            operators.extend(operator.map(|operator| ((index, finalizer.name), operator)));
        }
    }
    operators
}

/// A `likely` clue is a field manager, and a `possible` clue is a part of a domain.
fn fits(server: &Object, clue: &str, likelihood: Likelihood) -> bool {
    let name = &server.metadata.name;
    let has = |text: &str, word: &str| format!("-{text}-").contains(&format!("-{word}-"));
    match likelihood {
        Likelihood::Likely => clue == name || (!ANONYMOUS.contains(&clue) && has(name, clue)),
        _ => {
            !COMMON.contains(&clue)
                && (has(name, clue) || has(&server.namespace, clue))
                && ROLES.iter().any(|it| has(name, it))
        }
    }
}
