//! `impact` against what the real garbage collector and controllers then do.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use testkit::{
    api::Api,
    cases::{definition, namespace, reference_to},
    control_plane::{ADMIN, ControlPlane, Plugin},
    eventually, in_parallel, items,
    objects::*,
    pick, seed, text, until, yaml,
};

use super::{names, on};
use crate::Scratch;

const CASCADES: [&str; 3] = ["Background", "Foreground", "Orphan"];
const KINDS: [(&str, &str, &str); 4] = [
    ("v1", "ConfigMap", "graphs"),
    ("v1", "Secret", "graphs"),
    ("farm.example/v1", "Herd", "graphs"),
    ("farm.example/v1", "Farm", ""),
];

fn crd(kind: &str, scope: &str) -> Value {
    definition(
        &json!({"group": "farm.example", "kind": kind, "plural": kind.to_lowercase() + "s", "scope": scope}),
    )
}

fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

fn references(object: &Value) -> &[Value] {
    items(&object["metadata"]["ownerReferences"])
}

/// The garbage collector has seen all earlier objects of a kind once it has collected a later one.
fn wait_for_collector(api: &Api, kinds: &[(&str, &str, &str)]) {
    for (api_version, kind, namespace) in kinds {
        let probe =
            owned(object(api_version, kind, namespace, "probe"), &[blocking("v1", "Node", "gone")]);
        api.wait_until_gone(&api.create(&probe).ok());
    }
}

/// Stores a graph with shared owners, cycles, self-references and references that cannot be looked up.
/// Its first object is the one to delete.
fn plant(api: &Api, number: u64, cascade: &str) -> Vec<Value> {
    let mut random = Rng::with_seed(seed() * 1000 + number);
    let objects: Vec<_> = (0..random.usize(3..=9))
        .map(|index| {
            let choices = if index == 0 || random.u8(..4) == 0 { &KINDS[..] } else { &KINDS[..3] };
            let (api_version, kind, namespace) = pick(&mut random, choices);
            api.create(&object(api_version, kind, namespace, &format!("g{number}-{index}"))).ok()
        })
        .collect();
    let owners: Vec<Vec<_>> = (0..objects.len())
        .map(|index| {
            let mut owners: Vec<_> = (0..pick(&mut random, &[0, 1, 1, 1, 1, 2, 2, 3]))
                .map(|_| {
                    if index == 0 || random.u8(..8) == 0 {
                        random.usize(..objects.len())
                    } else {
                        random.usize(..index)
                    }
                })
                .collect();
            owners.sort_unstable();
            owners.dedup();
            owners
        })
        .collect();
    let patched = objects.iter().enumerate().map(|(index, object)| {
        let mut references: Vec<_> =
            owners[index].iter().map(|&it| reference_to(&objects[it], random.bool())).collect();
        if random.u8(..25) == 0 {
            references.push(blocking("farm.example/v9", "Herd", "ghost"));
        }
        let mut patch = set_references(&references);
        // Elsewhere, what an `orphan` finalizer spares depends on the order of the collector's work.
        let is_sole_owner = owners.iter().all(|of| !of.contains(&index) || of.len() == 1);
        if cascade != "Foreground" && is_sole_owner && random.u8(..6) == 0 {
            patch["metadata"]["finalizers"] = json!(["orphan"]);
        }
        api.patch(object, "", &patch).ok()
    });
    patched.collect()
}

#[derive(Debug, PartialEq)]
struct Effect {
    deleted: Vec<String>,
    orphaned: Vec<String>,
    /// `None` where that depends on the order of the garbage collector's work.
    hangs: Option<bool>,
}

impl Effect {
    fn foreseen(report: &Value) -> Self {
        let hangs = items(&report["findings"]).iter().filter(|it| it["rule"] == "deletionHangs");
        let likelihoods: Vec<_> = hangs.map(|it| text(&it["likelihood"])).collect();
        let is_certain = likelihoods.contains(&"certain");
        let hangs = (is_certain || likelihoods.is_empty()).then_some(is_certain);
        Self { deleted: names(report, "deleted"), orphaned: names(report, "orphaned"), hangs }
    }

    fn agrees_with(&self, observed: &Self) -> bool {
        (&self.deleted, &self.orphaned) == (&observed.deleted, &observed.orphaned)
            && (self.hangs.is_none() || self.hangs == observed.hangs)
    }

    /// `None` while the garbage collector has work left. This does not look at the forecast.
    fn observed(before: &[Value], cascade: &str, now: &BTreeMap<String, Value>) -> Option<Self> {
        let is_deleted = |name: &str| {
            now.get(name).is_none_or(|it| it["metadata"]["deletionTimestamp"].is_string())
        };
        let owner = |reference: &Value| before.iter().find(|it| name(it) == reference["name"]);
        let mut effect = Self { deleted: Vec::new(), orphaned: Vec::new(), hangs: Some(false) };
        for object in before {
            if is_deleted(name(object)) && now.contains_key(name(object)) {
                effect.hangs = Some(true);
            }
            if is_deleted(name(object)) {
                effect.deleted.push(name(object).into());
                continue;
            }
            let left = references(&now[name(object)]);
            let is_left_alone = left.iter().any(|it| {
                owner(it).is_none_or(|owner| object["kind"] == "Farm" && owner["kind"] != "Farm")
            });
            if !is_left_alone && left.iter().any(|it| is_deleted(text(&it["name"]))) {
                return None;
            }
            let orphans = |it: &Value| {
                if *it == before[0] { cascade == "Orphan" } else { has_finalizer(it, "orphan") }
            };
            if references(object)
                .iter()
                .any(|it| !left.contains(it) && owner(it).is_some_and(orphans))
            {
                effect.orphaned.push(name(object).into());
            }
        }
        Some(effect)
    }
}

fn snapshot(api: &Api, kinds: &[(&str, &str, &str)]) -> BTreeMap<String, Value> {
    let objects = kinds
        .iter()
        .flat_map(|(api_version, kind, namespace)| api.list(api_version, kind, namespace));
    objects.map(|object| (name(&object).into(), object)).collect()
}

fn random_graphs(api: &Api, impact: &(dyn Fn(&str) -> Value + Sync), crds: &[Value]) {
    let cascade = |number: u64| CASCADES[number as usize % 3];
    let graphs = in_parallel(4, &Vec::from_iter(0..testkit::size(120, 210) as u64), |&number| {
        let objects = plant(api, number, cascade(number));
        let (kind, cascade) = (text(&objects[0]["kind"]), cascade(number).to_lowercase());
        let arguments = format!("{kind}/g{number}-0 -n graphs --cascade {cascade}");
        let foreseen = Effect::foreseen(
            &on(&[crds, &objects].concat(), &format!("impact {arguments} -o json")).json(),
        );
        // The forecast is the same code either way, and reading a cluster takes longer.
        if number % 10 == 0 {
            assert_eq!(Effect::foreseen(&impact(&arguments)), foreseen, "graph {number}");
        }
        (number, objects, foreseen)
    });
    wait_for_collector(api, &KINDS);
    in_parallel(4, &graphs, |(number, objects, _)| api.delete(&objects[0], cascade(*number)).ok());
    let compare = || {
        let now = snapshot(api, &KINDS);
        graphs.iter().try_for_each(|(number, objects, foreseen)| {
            match Effect::observed(objects, cascade(*number), &now) {
                Some(observed) if foreseen.agrees_with(&observed) => Ok(()),
                observed => Err(format!(
                    "graph {number}: {observed:?} against {foreseen:?} for {}",
                    json!(objects)
                )),
            }
        })
    };
    eventually("the garbage collector to do as foreseen", compare);
    wait_for_collector(api, &KINDS);
    compare().unwrap();

    let count =
        |wanted: fn(&Effect) -> bool| graphs.iter().filter(|(.., effect)| wanted(effect)).count();
    assert!(
        count(|it| it.deleted.len() > 3) > graphs.len() / 10
            && count(|it| !it.orphaned.is_empty()) > graphs.len() / 10
            && count(|it| it.hangs == Some(true)) > graphs.len() / 100
    );
}

/// Deletes `target`, and waits until exactly the objects of `watched` that were foreseen are gone.
fn assert_foreseen(
    api: &Api,
    report: &Value,
    (target, cascade): (&Value, &str),
    watched: &[Value],
    expected: &[&str],
) {
    let deleted = names(report, "deleted");
    let mut foreseen: Vec<_> =
        watched.iter().map(name).filter(|it| deleted.iter().any(|name| name == it)).collect();
    foreseen.sort_unstable();
    assert_eq!(foreseen, expected);
    api.delete(target, cascade).ok();
    for object in watched.iter().filter(|it| foreseen.contains(&name(it))) {
        api.wait_until_gone(object);
    }
    wait_for_collector(api, &KINDS[..1]);
    watched.iter().filter(|it| !foreseen.contains(&name(it))).for_each(|it| drop(api.get(it).ok()));
}

fn namespace_and_crd(api: &Api, impact: &dyn Fn(&str) -> Value) {
    let create = |object: Value, owners: &[&Value]| {
        api.create(&owned(
            object,
            &owners.iter().map(|it| reference_to(it, true)).collect::<Vec<_>>(),
        ))
        .ok()
    };
    let farm = create(object("farm.example/v1", "Farm", "", "farm"), &[]);
    let [barn, _] = ["barn", "field"].map(|name| create(namespace(name), &[]));
    let stalls = api.get(&crd("Stall", "Namespaced")).ok();
    let stall = |namespace, name| create(object("farm.example/v1", "Stall", namespace, name), &[]);
    let (east, west, spared) =
        (stall("field", "east"), stall("default", "west"), stall("field", "sparing"));
    api.patch(&spared, "", &set_finalizers(&["orphan"])).ok();
    let mut watched = vec![
        create(workload("Deployment", "barn", "web"), &[]),
        create(config_map("barn", "co-owned"), &[&farm]),
        create(config_map("field", "abroad"), &[&barn]),
        create(claim("field", "east-disk"), &[&east]),
        create(claim("default", "west-disk"), &[&west]),
        create(config_map("field", "shared"), &[&east, &farm]),
        create(config_map("field", "spared"), &[&spared]),
        create(config_map("field", "of-the-crd"), &[&stalls]),
    ];
    watched.extend([farm, barn.clone(), east, west]);
    until("the pod", || !api.list("v1", "Pod", "barn").is_empty());
    wait_for_collector(api, &KINDS[..1]);

    let report = impact("ns/barn --cascade foreground");
    assert!(items(&report["deleted"]).iter().any(|it| it["kind"] == "Pod"), "{report}");
    assert_foreseen(
        api,
        &report,
        (&barn, "Foreground"),
        &watched,
        &["abroad", "barn", "co-owned", "web"],
    );

    watched.retain(|object| api.get(object).is_ok());
    let report = impact("crd/stalls.farm.example --cascade orphan");
    assert_eq!(names(&report, "orphaned"), ["spared"]);
    assert_foreseen(
        api,
        &report,
        (&stalls, "Orphan"),
        &watched,
        &["east", "east-disk", "of-the-crd", "west", "west-disk"],
    );
}

#[test]
fn a_preview_is_what_kubernetes_then_does() {
    let mut plane = ControlPlane::start(Plugin::Off);
    let (api, scratch) = (plane.api.clone(), Scratch::new());
    let crds = [crd("Herd", "Namespaced"), crd("Farm", "Cluster"), crd("Stall", "Namespaced")];
    api.ensure(&[&[namespace("graphs")], &crds[..]].concat());
    for crd in &crds {
        api.collection(&yaml(&format!(
            "{{apiVersion: farm.example/v1, kind: {}}}",
            crd["spec"]["names"]["kind"]
        )));
    }
    plane.start_controllers();
    let kubeconfig = plane.kubeconfig(ADMIN);
    let impact = |arguments: &str| {
        let report = scratch
            .run(&format!("impact {arguments} -o json --kubeconfig {}", kubeconfig.display()))
            .json();
        assert_eq!(report["incomplete"], json!([]));
        report
    };
    namespace_and_crd(&api, &impact);
    random_graphs(&api, &impact, &crds);
}
