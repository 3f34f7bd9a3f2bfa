//! The offline authorizer against a real API server's.

use fastrand::Rng;
use owner_references_policy::cluster::Access;
use ownerrefs_model::{Manifests, rbac::GROUP, write::requester};
use serde_json::{Value, json};
use testkit::{
    cases::namespace,
    control_plane::{ControlPlane, Plugin},
    in_parallel, items, pick, until,
};

const NAMESPACES: &[&str] = &["red", "blue", "kube-system"];
const USERS: &[&str] = &[
    "ann",
    "bob",
    "system:anonymous",
    "system:kube-scheduler",
    "system:serviceaccount:red:app",
    "system:serviceaccount:blue:app",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:statefulset-controller",
    "system:serviceaccount:kube-system:bootstrap-signer",
];
const GROUPS: &[&str] =
    &["ops", "dev", "system:serviceaccounts:red", "system:serviceaccounts", "system:authenticated"];
const API_GROUPS: &[&str] = &["", "", "apps", "toys.example.com", "*"];
const RESOURCES: &[&str] = &["pods", "configmaps", "statefulsets", "widgets", "*"];
const SUBRESOURCES: &[&str] = &["", "", "status", "finalizers", "*"];
const VERBS: &[&str] = &["get", "update", "patch", "delete", "*"];
const NAMES: &[&str] = &["", "a", "b", "*"];

#[test]
fn the_generated_defaults_are_those_of_a_real_server() {
    let plane = ControlPlane::start(Plugin::Off);
    let mut lines = Vec::new();
    for resource in ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"] {
        let list =
            plane.api.get_path(&format!("/apis/{GROUP}/v1/{}s", resource.to_lowercase())).ok();
        for mut object in items(&list["items"]).iter().cloned() {
            let metadata = object["metadata"].as_object_mut().unwrap();
            metadata.retain(|key, _| ["name", "namespace", "labels"].contains(&key.as_str()));
            (object["apiVersion"], object["kind"]) =
                (format!("{GROUP}/v1").into(), resource.into());
            lines.push(object.to_string());
        }
    }
    testkit::assert_generated(
        "crates/model/default-rbac.json",
        &format!("[\n{}\n]\n", lines.join(",\n")),
    );
}

fn some<T>(random: &mut Rng, most: usize, make: impl Fn(&mut Rng) -> T) -> Vec<T> {
    (0..random.usize(1..=most)).map(|_| make(random)).collect()
}

fn rule(random: &mut Rng) -> Value {
    let resource = |random: &mut Rng| {
        format!("{}/{}", pick(random, RESOURCES), pick(random, SUBRESOURCES))
            .trim_end_matches('/')
            .to_owned()
    };
    json!({
        "apiGroups": some(random, 2, |random| pick(random, API_GROUPS)),
        "resources": some(random, 2, resource),
        "verbs": some(random, 2, |random| pick(random, VERBS)),
        "resourceNames": (random.u8(..3) == 0).then(|| some(random, 2, |random| pick(random, NAMES))),
    })
}

fn roles_and_bindings(random: &mut Rng) -> Vec<Value> {
    let object = |kind: &str, metadata: Value, mut rest: Value| {
        (rest["apiVersion"], rest["kind"], rest["metadata"]) =
            (format!("{GROUP}/v1").into(), kind.into(), metadata);
        rest
    };
    let mut objects = Vec::new();
    for index in 0..12 {
        let label = pick(random, &["tier", "team", "rbac.authorization.k8s.io/aggregate-to-view"]);
        let labels = json!({"ours": "true", label: pick(random, &["true", "a", "b"])});
        objects.push(object(
            "ClusterRole",
            json!({"name": format!("r{index}"), "labels": labels}),
            json!({"rules": some(random, 2, rule)}),
        ));
        let metadata = json!({"name": format!("r{index}"), "namespace": pick(random, NAMESPACES)});
        objects.push(object("Role", metadata, json!({"rules": some(random, 3, rule)})));
    }
    for (index, operator) in ["In", "NotIn", "Exists", "DoesNotExist"].into_iter().enumerate() {
        let requirement = json!({"key": "tier", "operator": operator, "values": operator.ends_with("In").then_some(["a"])});
        let selectors =
            json!([{"matchLabels": {"ours": "true"}, "matchExpressions": [requirement]}]);
        let rest = json!({"aggregationRule": {"clusterRoleSelectors": selectors}, "rules": [rule(random)]});
        objects.push(object("ClusterRole", json!({"name": format!("r{}", 12 + index)}), rest));
    }
    for index in 0..30 {
        let home = (index % 5 > 0).then(|| pick(random, NAMESPACES));
        let subject = match random.u8(..4) {
            0 => json!({"kind": "Group", "name": pick(random, GROUPS)}),
            1 => {
                json!({"kind": "ServiceAccount", "name": "app", "namespace": (home.is_none() || random.bool()).then_some("blue")})
            }
            _ => json!({"kind": "User", "name": pick(random, USERS)}),
        };
        let (role_kind, role) = match random.u8(..6) {
            0 => ("ClusterRole", pick(random, &["view", "edit", "admin"]).to_owned()),
            1 | 2 if home.is_some() => ("Role", format!("r{}", random.u8(..12))),
            _ => ("ClusterRole", format!("r{}", random.u8(..17))),
        };
        let rest = json!({"subjects": [subject], "roleRef": {"apiGroup": GROUP, "kind": role_kind, "name": role}});
        let kind = if home.is_some() { "RoleBinding" } else { "ClusterRoleBinding" };
        objects.push(object(kind, json!({"name": format!("b{index}"), "namespace": home}), rest));
    }
    objects
}

#[test]
fn agrees_with_real_access_reviews() {
    let random = &mut Rng::with_seed(testkit::seed());
    let objects = roles_and_bindings(random);
    let mut offline = Manifests::new("default");
    offline.read("generated", testkit::to_yaml(&objects).as_bytes()).unwrap();

    let mut plane = ControlPlane::start(Plugin::Off);
    plane.api.ensure(&[namespace("red"), namespace("blue")]);
    plane.api.ensure(&objects);
    // The controller manager does the aggregation. This rule reaches `admin` last, in three steps.
    plane.start_controllers();
    let label = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let rules = json!([{"apiGroups": ["last"], "resources": ["last"], "verbs": ["get"]}]);
    plane.api.ensure(&[json!({"apiVersion": format!("{GROUP}/v1"), "kind": "ClusterRole", "metadata": {"name": "last", "labels": label}, "rules": rules})]);
    until("aggregation", || {
        plane
            .api
            .get_path(&format!("/apis/{GROUP}/v1/clusterroles/admin"))
            .ok()
            .to_string()
            .contains("\"last\"")
    });
    plane.api.wait_for_rbac();

    let questions: Vec<_> = (0..testkit::size(2000, 6000))
        .map(|_| {
            let group = pick(
                random,
                &["ops", "dev", "none", "none", "none", "none", "none", "system:masters"],
            );
            let access = Access {
                verb: pick(random, VERBS).into(),
                group: pick(random, API_GROUPS).into(),
                version: "v1".into(),
                resource: pick(random, RESOURCES).into(),
                subresource: pick(random, SUBRESOURCES).into(),
                namespace: pick(random, &["red", "blue", "kube-system", ""]).into(),
                name: pick(random, NAMES).into(),
            };
            (requester(pick(random, USERS), &[group.into()]), access)
        })
        .collect();
    let real = in_parallel(4, &questions, |(user, access)| {
        let Access { verb, group, version, resource, subresource, namespace, name } = access;
        let attributes = json!({
            "verb": verb, "group": group, "version": version, "resource": resource,
            "subresource": subresource, "namespace": namespace, "name": name,
        });
        plane.api.review(
            &json!({"user": user.name, "groups": user.groups, "resourceAttributes": attributes}),
        )
    });
    for ((user, access), real) in questions.iter().zip(&real) {
        assert_eq!(offline.rbac.allows(user, access), *real, "{user:?} {access:?}");
    }
    let allowed = real.iter().filter(|allowed| **allowed).count();
    assert!(
        (real.len() / 5..real.len() * 4 / 5).contains(&allowed),
        "one-sided questions: {allowed} allowed"
    );
}
