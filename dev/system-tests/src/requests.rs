//! Seeded random cases: references, scopes, operations, subresources and grants.

use fastrand::Rng;
use owner_references_policy::kinds::group_of;
use serde_json::{Value, json};
use testkit::{api::Api, cases::Case, objects, pick, text, yaml};

const DEFINITIONS: &str = "
- {group: toys.example.com, kind: Widget, plural: widgets, versions: [v1, v2, v1alpha1], unserved: [v1alpha1]}
- {group: toys.example.com, kind: Factory, plural: factories, scope: Cluster}
- {group: zoo.example.com, kind: Mouse, plural: mice}
- {group: zoo.example.com, kind: AccessList, plural: accesslists}
- {group: zoo.example.com, kind: Ox, plural: oxen, scope: Cluster}";

/// An object, its resource, and the subresources that can be patched.
const DEPENDENTS: &str = "
- [{apiVersion: v1, kind: ConfigMap, metadata: {name: d, namespace: $NS}}, configmaps, []]
- [{apiVersion: toys.example.com/v1, kind: Widget, metadata: {name: d, namespace: $NS}}, widgets, [status]]
- [{apiVersion: toys.example.com/v1, kind: Factory, metadata: {name: $NS}}, factories, [status]]
- [{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}, namespaces, [status]]
- [{apiVersion: v1, kind: Node, metadata: {name: $NS}}, nodes, [status]]
- - {apiVersion: v1, kind: Pod, metadata: {name: d, namespace: $NS}, spec: {containers: [{name: c, image: i}]}}
  - pods
  - [status, resize, ephemeralcontainers]
- - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: d, namespace: $NS}
    spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}
  - deployments
  - [status, scale]";

/// The apiVersion and kind in a reference, and the resource that someone would grant for it.
const OWNERS: &[(&str, &str, &str)] = &[
    ("apps/v1", "Deployment", "deployments"),
    ("apps/v1", "ReplicaSet", "replicasets"),
    ("v1", "Pod", "pods"),
    ("v1", "Endpoints", "endpoints"),
    ("v1", "Node", "nodes"),
    ("v1", "Namespace", "namespaces"),
    ("storage.k8s.io/v1", "StorageClass", "storageclasses"),
    ("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
    ("toys.example.com/v1", "Widget", "widgets"),
    ("toys.example.com/v2", "Widget", "widgets"),
    ("toys.example.com/v1", "Factory", "factories"),
    ("zoo.example.com/v1", "Mouse", "mice"),
    ("zoo.example.com/v1", "Ox", "oxen"),
    ("zoo.example.com/v1", "AccessList", "accesslists"),
];

/// Spellings that the API server resolves in surprising ways, or not at all.
const ODD_OWNERS: &[(&str, &str, &str)] = &[
    ("apps/v1", "deployment", "deployments"),
    ("/v1", "Pod", "pods"),
    ("zoo.example.com/v1", "mouse", "mice"),
    ("apps/v1", "DeploymentList", "deploymentlists"),
    ("zoo.example.com/v1", "OxList", "oxlists"),
    ("v1", "List", "lists"),
    ("toys.example.com/v2", "List", "lists"),
    ("apps/v1", "Replicaset", "replicasets"),
    ("apps/v1", "Pod", "pods"),
    ("apps/v1", "Scale", "scales"),
    ("apps/v1beta1", "Deployment", "deployments"),
    ("core/v1", "Pod", "pods"),
    ("storage.k8s.io/v1beta1", "StorageClass", "storageclasses"),
    ("toys.example.com/v1alpha1", "Widget", "widgets"),
    ("toys.example.com/v2", "Factory", "factories"),
    ("toys.example.com/v1", "Mouse", "mice"),
    ("zoo.example.com/v1", "MOUSE", "mice"),
    ("nowhere.example.com/v1", "Thing", "things"),
    ("apps", "v1/ReplicaSet", "replicasets"),
    ("apps/v1", "ReplicaSet/", "replicasets"),
    ("apps/Deployment", "Deployment", "deployments"),
    ("APPS/v1", "Deployment", "deployments"),
    ("v1", "Pod ", "pods"),
    ("__internal", "Pod", "pods"),
    ("__internal", "Deployment", "deployments"),
    ("/__internal", "node", "nodes"),
    ("apps/__internal", "Deployment", "deployments"),
    ("apps/__internal", "List", "lists"),
    ("zoo.example.com/__internal", "Mouse", "mice"),
    ("toys.example.com/__internal", "Factory", "factories"),
    ("nowhere.example.com/__internal", "Thing", "things"),
];

const NAMES: &[&str] = &["a", "b", "c", "d", "e", "f"];

/// `count` cases, each in a namespace of its own.
pub fn generate(seed: u64, count: usize) -> Vec<Case> {
    let (random, dependents, definitions) =
        (&mut Rng::with_seed(seed), yaml(DEPENDENTS), yaml(DEFINITIONS));
    let cases = (0..count).map(|index| {
        let dependent = pick(random, testkit::items(&dependents));
        let mut case = case(random, &dependent);
        (case["name"], case["crds"]) =
            (format!("seed {seed}, case {index}").into(), definitions.clone());
        Case::new(&case, &format!("gen-{index}"))
    });
    cases.collect()
}

/// Server-side applies of a custom resource, with a null in each field that the CEL or the Rego reads.
/// Each creates the object, leaves its references as they are, or adds one, with and without the rights.
pub fn applies_with_nulls() -> Vec<Case> {
    let of_object =
        ["ownerReferences", "finalizers", "labels", "uid"].map(|it| format!("/metadata/{it}"));
    let of_reference = ["apiVersion", "kind", "name", "uid", "controller", "blockOwnerDeletion"]
        .map(|field| format!("/metadata/ownerReferences/0/{field}"));
    let of_spec = ["/spec", "/spec/volumeClaimTemplates"].map(String::from);
    let loose = json!({"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "a"});
    let blocking = objects::blocking("apps/v1", "Deployment", "b");
    let widget = |references: &[&Value]| {
        let mut widget = objects::object("toys.example.com/v1", "Widget", "$NS", "d");
        (widget["metadata"]["ownerReferences"], widget["spec"]) = (json!(references), json!({}));
        widget
    };
    let stored_and_applied = [
        (None, widget(&[&blocking])),
        (Some(widget(&[&loose, &blocking])), widget(&[&loose, &blocking])),
        (Some(widget(&[&loose])), widget(&[&loose, &blocking])),
    ];
    let mut cases = Vec::new();
    for pointer in [&of_object[..], &of_reference, &of_spec].concat() {
        let (parent, field) = pointer.rsplit_once('/').unwrap();
        for (stored, applied) in &stored_and_applied {
            for verbs in [&["create", "patch"][..], &["*"]] {
                let mut applied = applied.clone();
                applied.pointer_mut(parent).unwrap()[field] = Value::Null;
                let case = json!({
                    "name": format!("a null at {pointer}"), "crds": [yaml(DEFINITIONS)[0]], "user": {"name": "$NS-user"},
                    "grants": [objects::rule("*", "*", verbs)], "existing": stored, "apply": applied,
                });
                cases.push(Case::new(&case, &format!("null-{}", cases.len())));
            }
        }
    }
    cases
}

/// Stands for the UID that the server gives a stored object.
pub const OWN_UID: &str = "own-uid";

/// The same, and also finalizers, PVCs, volume claim templates and references to the object itself.
pub fn generate_for_every_rule(seed: u64, count: usize) -> Vec<Case> {
    const FINALIZERS: [&str; 5] = [
        "orphan",
        "example.com/guarded",
        "example.com/free",
        "kubernetes.io/pvc-protection",
        "foregroundDeletion",
    ];
    let (random, mut cases) = (&mut Rng::with_seed(seed), generate(seed, count));
    for case in &mut cases {
        let rule = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["create", "patch"], "clusterWide": true});
        case.grants.push(rule);
        match random.u8(..10) {
            0 => {
                let owners = [pick(random, OWNERS), pick(random, &OWNERS[..3])];
                let set = objects::stateful_set(&case.namespace, "d", &references(random, &owners));
                (case.create, case.existing, case.patch) = (Some(set), None, None);
                case.subresource.clear();
            }
            1 => {
                (case.create, case.existing) = (None, Some(objects::claim(&case.namespace, "d")));
                case.patch = Some(objects::set_finalizers(&[]));
                case.subresource.clear();
            }
            _ => {}
        }
        let (Some(stored), Some(patch)) = (&mut case.existing, &mut case.patch) else { continue };
        if random.bool() && patch["metadata"]["finalizers"].is_null() {
            // An object cannot have both the first and the last.
            let mut finalizers = pick(random, &[&FINALIZERS[..4], &FINALIZERS[1..]]).to_vec();
            stored["metadata"]["finalizers"] = json!(finalizers);
            finalizers.retain(|_| random.u8(..3) > 0);
            patch["metadata"]["finalizers"] = json!(finalizers);
        }
        if let Some(references) = patch["metadata"]["ownerReferences"].as_array_mut()
            && random.u8(..5) == 0
        {
            let mut own = testkit::cases::reference_to(stored, false);
            own["uid"] = OWN_UID.into();
            if random.bool() {
                own[pick(random, &["name", "uid", "kind"])] = "Secret".into();
            }
            references.push(own);
        }
    }
    cases
}

/// The cases' CRDs as the setting `ownerKinds`.
pub fn owner_kinds(cases: &[Case]) -> Vec<Value> {
    let mut kinds = Vec::new();
    for spec in cases.iter().flat_map(Case::definitions).map(|crd| crd["spec"].clone()) {
        for version in testkit::items(&spec["versions"]).iter().filter(|it| it["served"] == true) {
            let kind = json!({
                "apiVersion": format!("{}/{}", text(&spec["group"]), text(&version["name"])),
                "kind": spec["names"]["kind"], "resource": spec["names"]["plural"],
                "namespaced": spec["scope"] == "Namespaced",
            });
            kinds.extend((!kinds.contains(&kind)).then_some(kind));
        }
    }
    kinds
}

/// The AdmissionRequest that validating admission is shown for an installed case. The server must
/// admit it, since the object is taken from its answer.
pub fn admission_request(admin: &Api, case: &Case) -> Value {
    let mut request = corpus::fixture_of(case, Value::Null).request;
    request["uid"] = format!("request-{}", fastrand::u64(..)).into();
    request["object"] = case.send(admin).ok();
    if let Some(stored) = &case.existing {
        request["oldObject"] = match case.subresource.as_str() {
            "scale" => request["object"].clone(),
            _ => admin.get(stored).ok(),
        };
    }
    request
}

fn case(random: &mut Rng, dependent: &Value) -> Value {
    let owners: Vec<_> = (0..random.usize(1..=2))
        .map(|_| {
            let choices = if random.u8(..4) == 0 { ODD_OWNERS } else { OWNERS };
            pick(random, choices)
        })
        .collect();
    let mut object = dependent[0].clone();
    let (group, resource) = (group_of(text(&dependent[0]["apiVersion"])), text(&dependent[1]));
    let user = pick(random, &["$NS-user", "system:serviceaccount:$NS:app"]);
    let mut case = json!({"user": {"name": user, "group": "$NS-team"}});
    let mut grants = vec![
        json!({"apiGroups": [group], "resources": ["*"], "verbs": ["create", "patch"], "clusterWide": true}),
    ];

    if random.u8(..3) == 0 {
        object["metadata"]["ownerReferences"] = references(random, &owners).into();
        if object["kind"] == "Namespace" {
            object["metadata"]["name"] = "$NS-new".into();
        }
        case["create"] = object;
    } else {
        let stored = references(random, &owners);
        let subresources = testkit::items(&dependent[2]);
        let subresource = if subresources.is_empty() || random.bool() {
            json!("")
        } else {
            pick(random, subresources)
        };
        case["patch"] =
            json!({"metadata": {"ownerReferences": edit(random, stored.clone(), &owners)}});
        // The API server would drop exact duplicates from what the administrator stores.
        let unique = stored
            .iter()
            .enumerate()
            .filter(|(index, reference)| !stored[..*index].contains(reference));
        object["metadata"]["ownerReferences"] =
            unique.map(|(_, reference)| reference.clone()).collect();
        if random.u8(..4) > 0 {
            let own = format!("{resource}/{}", text(&subresource));
            let resource = pick(
                random,
                &[own.trim_end_matches('/'), own.trim_end_matches('/'), resource, "*"],
            );
            grants.push(grant(random, group, resource, "delete"));
        }
        (case["existing"], case["subresource"]) = (object, subresource);
    }
    for (api_version, _, resource) in owners {
        for _ in 0..random.usize(0..=2) {
            let spelling = pick(
                random,
                &[
                    "$/finalizers",
                    "$/finalizers",
                    "$/finalizers",
                    "*/finalizers",
                    "*",
                    "$/finalizer",
                    "$/*",
                    "$",
                ],
            );
            let group = pick(
                random,
                &[
                    group_of(api_version),
                    group_of(api_version),
                    group_of(api_version),
                    "*",
                    "batch",
                ],
            );
            let verb = pick(random, &["update", "update", "update", "*", "patch"]);
            grants.push(grant(random, group, &spelling.replace('$', resource), verb));
        }
    }
    if random.u8(..12) == 0 {
        grants.push(grant(random, "*", "*/finalizers", "update"));
    }
    case["grants"] = grants.into();
    case
}

fn grant(random: &mut Rng, group: &str, resource: &str, verb: &str) -> Value {
    let mut rule = json!({
        "apiGroups": [group], "resources": [resource], "verbs": [verb],
        "clusterWide": random.bool(), "toGroup": random.u8(..4) == 0,
    });
    if random.u8(..5) == 0 {
        rule["resourceNames"] =
            json!(pick(random, &[&["a"][..], &["a", "b", "d"], NAMES, &["*"], &[""]]));
    }
    rule
}

fn references(random: &mut Rng, owners: &[(&str, &str, &str)]) -> Vec<Value> {
    (0..pick(random, &[0, 1, 1, 1, 2, 2, 3, 9])).map(|_| reference(random, owners)).collect()
}

fn reference(random: &mut Rng, owners: &[(&str, &str, &str)]) -> Value {
    let (api_version, kind, _) = pick(random, owners);
    let mut reference = json!({"apiVersion": api_version, "kind": kind, "name": pick(random, NAMES), "uid": format!("u{}", random.u8(..8))});
    set_flag(random, &mut reference);
    reference
}

fn set_flag(random: &mut Rng, reference: &mut Value) {
    match pick(random, &[Some(true), Some(true), Some(true), Some(false), None]) {
        Some(flag) => reference["blockOwnerDeletion"] = flag.into(),
        None => drop(reference.as_object_mut().unwrap().remove("blockOwnerDeletion")),
    }
}

fn edit(random: &mut Rng, mut list: Vec<Value>, owners: &[(&str, &str, &str)]) -> Vec<Value> {
    for _ in 0..random.usize(1..=2) {
        let Some(index) = random.choice(0..list.len()) else { return references(random, owners) };
        match random.u8(..10) {
            0..=2 => set_flag(random, &mut list[index]),
            3 => drop(list.remove(index)),
            4 => list.reverse(),
            5 => list.push(list[index].clone()),
            6 => list[index][pick(random, &["name", "uid"])] = "a".into(),
            7 => list[index]["controller"] = false.into(),
            _ => list.extend(references(random, owners)),
        }
    }
    list
}
