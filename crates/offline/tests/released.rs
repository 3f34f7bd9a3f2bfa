//! A program written against the released API. It must keep compiling and passing as it is, so every
//! released struct is built by a literal, and every released enum is matched without a wildcard.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::{
    Cluster, Decision, Request, Settings,
    cluster::{Access, Query, User, now},
    decision::Effect,
    evaluate,
    kinds::Mapping,
    object::{Metadata, OwnerReference},
    settings::Mode,
};
use ownerrefs_offline::{
    Manifests,
    catalog::{Catalog, Definition},
    check::{
        AccountHint, Files, Found, Input, Note, Owners, Prepared, Remarks, StoredObject, Warning,
        lacks_grant, named, review_in, service_accounts, some_of,
    },
    fix,
    manifest::{
        self, Document, Error, Location, MAX_ALIAS_BYTES, MAX_BYTES, MAX_DEPTH, MAX_NODES, Source,
        read_objects, read_single,
    },
    rbac::{Binding, GROUP, Key, PolicyRule, Rbac, Role},
    recorder::{Exchange, Lookup, Recorder},
    write::{Write, requester},
};
use serde_json::{Value, json};

const ACCOUNT: &str = "system:serviceaccount:db:operator";

fn source(text: &str) -> Source {
    Source::read("input", text).unwrap().unwrap()
}

fn document(value: Value) -> Document {
    Document { value, location: Location { file: "input".into(), line: 1 }, rule_lines: Vec::new() }
}

fn example_files() -> Files {
    let (mut files, text) = (Files::new("db"), testkit::read("examples/check/operator.yaml"));
    let skipped: Vec<Location> =
        read_objects("rbac", text.as_bytes(), |it| files.add(&it)).unwrap();
    assert_eq!(skipped, []);
    files
}

fn prepare<'a>(object: &'a Source, user: &str) -> Prepared<'a> {
    let user = &requester(user, &[]);
    let input = Input { object, old: None, user, subresource: "", default_namespace: Some("db") };
    input.prepare(None).unwrap()
}

fn child(references: Value) -> Source {
    let metadata = json!({"name": "child", "ownerReferences": references});
    source(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}).to_string())
}

fn remarks(write: &Prepared, files: &Files, owners: &impl Owners) -> (Decision, Remarks) {
    let (settings, cluster) = (Settings::default(), &files.manifests);
    let mut decision = now(evaluate(&write.request, &settings, cluster)).unwrap();
    let remarks = now(write.remarks(&settings, &mut decision, &[], cluster, owners)).unwrap();
    (decision, remarks)
}

#[test]
fn manifests_are_read_and_written() {
    let settings = source("# A comment.\nblockOwnerDeletion: mutate");
    let Source { document: Document { value: _, location, rule_lines: _ }, .. } = &settings.clone();
    assert_eq!(settings.location_of("/blockOwnerDeletion"), *location);
    assert_eq!(settings.parse::<String>("/blockOwnerDeletion").unwrap(), "mutate");
    let expected = Settings { block_owner_deletion: Some(Mode::Mutate), ..Settings::default() };
    assert_eq!(settings.settings(), Ok(expected));

    let pod = source("apiVersion: v1\nkind: Pod\nmetadata:\n  name: a");
    let error: Error = pod.pinpoint(pod.document.error_at("/name", "wrong").below("/metadata"));
    let Error { location: Location { file: _, line: 4 }, cause: _, .. } = &error else { panic!() };
    assert_eq!((&error as &dyn std::error::Error).to_string(), "input:4: wrong");
    assert_eq!(location.error("wrong").to_string(), format!("{location}: wrong"));

    let pod = read_single("input", manifest::to_yaml(&pod.document.value).as_bytes());
    let pod: Document = pod.unwrap().unwrap();
    assert!(pod.is("", "Pod") && pod.parse::<bool>("/kind").is_err());
    assert_eq!([pod.text("/metadata/name"), pod.namespace_or("db")], ["a", "db"]);
    assert_eq!(
        [MAX_BYTES, MAX_DEPTH, MAX_NODES, MAX_ALIAS_BYTES],
        [256 << 20, 120, 2_000_000, 32 << 20]
    );
}

#[test]
fn a_catalog_maps_kinds() {
    let definition = Definition {
        group: "zoo.example.com".into(),
        kind: "Mouse".into(),
        plural: "mice".into(),
        namespaced: false,
        versions: vec!["v1".into()],
        has_status: false,
    };
    let mut crd = definition.to_json();
    crd["apiVersion"] = "apiextensions.k8s.io/v1".into();
    crd["kind"] = "CustomResourceDefinition".into();
    let mut catalog = Catalog { definitions: BTreeMap::new() };
    catalog.add(&document(crd)).unwrap();
    assert_eq!(catalog.definitions["mice.zoo.example.com"].kind, "Mouse");
    assert_eq!(catalog.mapping("zoo.example.com/v1", "mouse").unwrap().resource, "mice");
    assert_eq!(catalog.serving("zoo.example.com", "v1").count(), 1);
    assert_eq!(catalog.resources().last(), Some(("zoo.example.com", "mice", false)));
    assert_eq!(Catalog::default().is_namespaced("", "pods"), Some(true));
}

#[test]
fn rbac_can_be_read_and_edited() {
    let list = |text: &str| vec![text.to_owned()];
    let (verb, resource) = ("get".into(), "pods".into());
    let access = Access { verb, resource, namespace: "db".into(), ..Access::default() };
    let rule = PolicyRule {
        verbs: list("get"),
        api_groups: list(""),
        resources: list("pods"),
        resource_names: list("a"),
        line: None,
    };
    assert!(
        rule.covers(&access) && !rule.allows(&access) && !PolicyRule::default().covers(&access)
    );

    let mut rbac = Rbac { roles: BTreeMap::new(), bindings: BTreeMap::new() };
    let fix = fix::to_yaml([("ann", &access)]);
    read_objects("fix", fix.as_bytes(), |it| rbac.add(&it, "db")).unwrap();
    let key: Key = rbac.roles.keys().next().unwrap().clone();
    let bob = User { name: "bob".into(), groups: Vec::new() };
    assert!(!rbac.allows(&bob, &access));
    let binding = Binding { role: key.clone(), users: list("bob"), groups: vec![], location: None };
    rbac.bindings.insert(("db".into(), "bob".into()), binding);
    assert!(rbac.allows(&bob, &access));
    let rules: Vec<(&Key, &PolicyRule)> = rbac.rules_of(&bob, "db").collect();
    let sources: Vec<(&Key, &Role)> = rbac.sources(&key);
    let role @ Role { rules: _, location: Some(_), .. } = sources[0].1 else { panic!() };
    assert!(rules.len() == 1 && role.has_same_rules(&role.clone()));
    assert!(Rbac::empty().roles.is_empty() && !Rbac::default().roles.is_empty());
    assert_eq!(GROUP, "rbac.authorization.k8s.io");
}

#[test]
fn a_write_is_decided_from_manifests_and_recorded() {
    let mut cluster = Manifests::new("db");
    cluster.read("rbac", testkit::read("examples/check/operator.yaml").as_bytes()).unwrap();
    let object = source(&testkit::read("examples/check/service.yaml")).document;
    cluster.add(&object).unwrap();
    let Manifests { rbac: _, catalog, default_namespace, .. } = &cluster.clone();
    let user = &requester(ACCOUNT, &[]);
    let write = Write { object: &object, old: None, user, subresource: "", default_namespace };
    let request = write.to_request(catalog.mapping("v1", "Service")).unwrap();
    let request = Request::from_json(&request.to_string()).unwrap();

    let recorder: Recorder<'_, Manifests> = Recorder::new(&cluster);
    assert!(!now(evaluate(&request, &Settings::default(), &recorder)).unwrap().is_allowed());
    let query =
        Query { api_version: "v1", kind: "Service", namespace: None, fields: &[], fresh: false };
    assert!(now(recorder.get(&query, "main")).unwrap().unwrap().is_some());
    let mut exchanges = recorder.finish();
    let lookup = Lookup {
        api_version: "v1".into(),
        kind: "Pod".into(),
        namespace: None,
        fields: &[],
        fresh: false,
        name: None,
    };
    exchanges.push(Exchange::Lookup(lookup, Ok(None)));
    let asked = exchanges.into_iter().map(|exchange| match exchange {
        Exchange::Review(_, access, _) => access.rbac_resource(),
        Exchange::Lookup(lookup, _) => lookup.kind,
    });
    let asked: BTreeSet<_> = asked.collect();
    assert!(asked.contains("databases/finalizers") && asked.contains("Service"), "{asked:?}");
}

#[test]
fn a_refusal_comes_with_hints() {
    let (files, object) = (example_files(), source(&testkit::read("examples/check/service.yaml")));
    let write = prepare(&object, "operator");
    let Prepared { json, request: Request { namespace, .. }, .. } = &write;
    assert_eq!(json["namespace"], **namespace);
    assert_eq!(review_in(&document(json.clone())), Some(""));
    let (decision, Remarks { reason: None, warnings: _, notes }) = remarks(&write, &files, &files)
    else {
        panic!()
    };
    let message = "this kind is not known, so its resource name and scope are a guess".into();
    assert_eq!(notes, [Note { location: Some(object.document.location.clone()), message }]);
    assert!(notes[0].to_string().starts_with("input:1: this kind"));

    let Files { manifests: Manifests { rbac, .. }, .. } = &files;
    assert!(lacks_grant("operator", &decision) && files.undefined_kinds(&decision).is_empty());
    assert_eq!(service_accounts(rbac), BTreeSet::from([ACCOUNT]));
    let hint = AccountHint::by_name(rbac, "operator", &decision);
    assert_eq!(hint, AccountHint::from_files(rbac, "operator", &decision));
    let hint = hint.unwrap();
    assert!(hint.message("--as ").ends_with(&format!("did you mean --as {ACCOUNT}?")));
    let AccountHint { accounts, .. } = hint.clone();
    assert_eq!(some_of(accounts), ACCOUNT);
    assert_eq!(named("Pod", "a"), "Pod \"a\"");
    assert_eq!(Remarks::default().warnings, []);
}

/// Answers by the owner's name.
struct Scripted;

impl Owners for Scripted {
    async fn mapping(&self, reference: &OwnerReference) -> Result<Option<Mapping>, String> {
        match &*reference.name {
            "unmapped" => Err("no discovery".into()),
            _ => Ok(Mapping::of(&reference.kind, "ConfigMap", "configmaps", true)),
        }
    }

    async fn by_name(&self, owner: &OwnerReference, _: &Mapping, _: &str) -> Result<Found, String> {
        let metadata =
            Metadata { name: owner.name.clone(), uid: "sound".into(), ..Metadata::default() };
        match &*owner.name {
            "sound" | "recreated" => Ok(Found::Object(metadata)),
            "gone" | "far" => Ok(Found::Nothing),
            "unknown" => Ok(Found::Unknown),
            _ => Err("forbidden".into()),
        }
    }

    async fn by_uid(&self, reference: &OwnerReference, _: &Mapping) -> Option<StoredObject> {
        let metadata = Metadata { name: "far".into(), uid: "far".into(), ..Metadata::default() };
        let (group, kind, namespace) = (String::new(), "ConfigMap".into(), "barn".into());
        (reference.uid == "far").then_some(StoredObject { group, kind, namespace, metadata })
    }
}

#[test]
fn owners_of_its_own_give_the_same_warnings() {
    let names = ["sound", "recreated", "gone", "far", "unknown", "hidden", "unmapped"];
    let reference =
        |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": name});
    let object = child(json!(names.map(reference)));
    let (_, remarks) = remarks(&prepare(&object, "ann"), &example_files(), &Scripted);
    let ids: Vec<&'static str> = remarks.warnings.iter().map(|it| it.id).collect();
    assert_eq!(ids, ["ownerRecreated", "ownerMissing", "ownerMismatch"]);
    let Warning { id: _, message, .. } = remarks.warnings[2].clone();
    testkit::assert_mentions(&message, &["will lose an owner reference", "namespace, \"barn\""]);
    assert_eq!(
        remarks.notes[1].message,
        "could not look for the owner ConfigMap \"hidden\" and 1 more: forbidden"
    );
}

#[test]
fn files_are_owners() {
    let mut files = example_files();
    let metadata = json!({"name": "north", "namespace": "barn", "uid": "1"});
    let herd = json!({"apiVersion": "farm.example/v1", "kind": "Herd", "metadata": metadata});
    files.add(&document(herd)).unwrap();
    let to_herd =
        json!({"apiVersion": "farm.example/v1", "kind": "Herd", "name": "north", "uid": "1"});
    let reference: OwnerReference = serde_json::from_value(to_herd.clone()).unwrap();
    let mapping = now(files.mapping(&reference)).unwrap().unwrap().unwrap();
    assert_eq!((&*mapping.resource, mapping.namespaced), ("herds", true));
    let found = ["barn", "db"].map(|namespace| {
        match now(files.by_name(&reference, &mapping, namespace)).unwrap().unwrap() {
            Found::Object(metadata) => metadata.uid,
            Found::Nothing => "nothing".into(),
            Found::Unknown => "unknown".into(),
        }
    });
    assert_eq!(found, ["1", "unknown"]);
    let holder = now(files.by_uid(&reference, &mapping)).unwrap().unwrap();
    assert_eq!([holder.group, holder.kind, holder.namespace], ["farm.example", "Herd", "barn"]);

    let object = child(json!([to_herd]));
    let (decision, found) = remarks(&prepare(&object, "ann"), &files, &files);
    assert_eq!(files.undefined_kinds(&decision), BTreeSet::from(["Herd.farm.example".into()]));
    assert_eq!((decision.with(Effect::Warn).count(), found.warnings[0].id), (1, "ownerMismatch"));

    // The API server rejects a reference with no UID before the policy could warn of its kind.
    let object = child(json!([{"apiVersion": "v1", "kind": "Nope", "name": "a"}]));
    let (decision, found) = remarks(&prepare(&object, "ann"), &files, &files);
    assert_eq!((decision.findings.len(), found.warnings[0].id), (0, "invalidReference"));
}
