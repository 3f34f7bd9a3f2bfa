//! Runs the corpus of `policy-tests/` natively. The offline authorizer stands in for the API server.
//!
//! Everything here panics on failure, as a test does.

use std::sync::{
    LazyLock,
    atomic::{AtomicUsize, Ordering},
};

use base64::prelude::*;
use owner_references_policy::{
    cluster::Cluster,
    cluster::{Access, HostError, Query, User, poll_once},
    policy::{Request, Response, Settings, evaluate},
};
use ownerrefs_model::{
    Manifests,
    kinds::Kinds,
    manifest::read_single,
    write::{Write, requester},
};
use serde_json::{Value, json};
use testkit::{
    cases::Case,
    fixtures::{Expected, Fixture, HostFaults},
    items, text,
};

/// The text of a failure that a fixture asks for.
pub const FAILURE: &str = "connection refused";

/// A cluster with these objects.
pub fn manifests(objects: &[Value]) -> Manifests {
    static DEFAULTS: LazyLock<Manifests> = LazyLock::new(|| Manifests::new("default"));
    let mut manifests = DEFAULTS.clone();
    manifests.read("cluster", json!(objects).to_string().as_bytes()).unwrap();
    manifests
}

/// A fixture's cluster, with the faults of its host.
pub struct StandIn {
    manifests: Manifests,
    faults: HostFaults,
    calls: AtomicUsize,
}

impl StandIn {
    /// Answers from `objects`.
    pub fn new(objects: &[Value], faults: &HostFaults) -> Self {
        Self { manifests: manifests(objects), faults: faults.clone(), calls: AtomicUsize::new(0) }
    }

    /// How many calls got as far as the cluster.
    pub fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }

    fn reach(&self, is_lookup: bool) -> Result<&Manifests, HostError> {
        if is_lookup && self.faults.no_lookups {
            return Err(HostError::KindNotGranted);
        }
        let position = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        if self.faults.failing_calls.contains(&position) {
            return Err(HostError::Failed(FAILURE.into()));
        }
        Ok(&self.manifests)
    }

    /// Answers a call of Kubewarden's `kubernetes` capability, given as the SDK writes it.
    pub fn answer_kubewarden(&self, call: &Value) -> Result<String, String> {
        let query = Query {
            api_version: text(&call["api_version"]),
            kind: text(&call["kind"]),
            namespace: call["namespace"].as_str(),
            fields: &[],
            fresh: false,
        };
        let reply = poll_once(async {
            match (call.get("subject_access_review"), call["name"].as_str()) {
                (Some(review), _) => {
                    let keys = [
                        "verb",
                        "group",
                        "version",
                        "resource",
                        "subresource",
                        "namespace",
                        "name",
                    ];
                    let [verb, group, version, resource, subresource, namespace, name] =
                        keys.map(|key| text(&review["resource_attributes"][key]).to_owned());
                    let access =
                        Access { verb, group, version, resource, subresource, namespace, name };
                    let groups = items(&review["groups"]).iter().map(|group| text(group).into());
                    let user =
                        User { name: text(&review["user"]).into(), groups: groups.collect() };
                    Ok(Some(json!({"allowed": self.review(&user, &access).await?}).to_string()))
                }
                (None, Some(name)) => self.get(&query, name).await,
                (None, None) => self.list(&query).await.map(Some),
            }
        });
        match reply.unwrap() {
            Ok(found) => found.ok_or_else(|| format!("Cannot find {} named so", query.kind)),
            Err(HostError::KindNotGranted) => {
                Err("Policy has not been granted access to Kubernetes resources".into())
            }
            Err(_) => Err(FAILURE.into()),
        }
    }
}

impl Cluster for StandIn {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        self.reach(false)?.review(user, access).await
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        self.reach(true)?.get(query, name).await
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        self.reach(true)?.list(query).await
    }
}

/// The core's AdmissionResponse to a fixture, and how many calls reached the cluster.
pub fn run(fixture: &Fixture) -> (Value, usize) {
    let request = Request::from_json(&fixture.request.to_string()).unwrap();
    let settings = Settings::from_value(fixture.settings.clone()).unwrap();
    let cluster = StandIn::new(&fixture.cluster, &fixture.host);
    let decision = poll_once(evaluate(&request, &settings, &cluster)).unwrap();
    let mut response =
        Response::new(&request, &settings, &decision).to_admission(decision.json_patch());
    if let Some(uid) = fixture.request.get("uid") {
        response["uid"] = uid.clone();
    }
    (response, cluster.calls())
}

/// The decoded patch of an AdmissionResponse, or null.
pub fn patch_of(response: &Value) -> Value {
    response["patch"].as_str().map_or(Value::Null, |patch| {
        serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap()
    })
}

/// A case as a fixture: the request that the API server would show to a mutating webhook.
pub fn fixture_of(case: &Case, settings: Value) -> Fixture {
    let cluster = [case.definitions(), case.rbac()].concat();
    let document =
        |object: &Value| read_single("case", object.to_string().as_bytes()).unwrap().unwrap();
    let (object, old) = (document(&case.object()), case.existing.as_ref().map(document));
    let user = requester(&case.user.name, case.user.group.as_slice());
    let mapping = Kinds::with_definitions(&manifests(&case.definitions()).catalog)
        .mapping(object.text("/apiVersion"), object.text("/kind"));
    let write = Write {
        object: &object,
        old: old.as_ref(),
        user: &user,
        subresource: &case.subresource,
        default_namespace: &case.namespace,
    };
    let request = write.to_request(mapping).unwrap();
    Fixture {
        name: case.name.clone(),
        settings,
        request,
        cluster,
        host: HostFaults::default(),
        expect: Default::default(),
        on_kubewarden: Default::default(),
    }
}

/// Fails unless `run` gives every fixture the response that `expected` picks from it.
pub fn assert_fixtures(
    run: impl Fn(&Fixture) -> (Value, usize),
    expected: fn(&Fixture) -> Expected,
) {
    let mut wrong = String::new();
    for fixture in testkit::fixtures::all() {
        let (response, host_calls) = run(&fixture);
        let annotations = response["auditAnnotations"].as_object().into_iter().flatten();
        let got = Expected {
            refusal: response["status"]["message"].as_str().map(Into::into),
            warnings: items(&response["warnings"]).iter().map(|it| text(it).into()).collect(),
            patch: patch_of(&response),
            audit: annotations.map(|(key, _)| key.clone()).filter(|key| key != "grants").collect(),
            host_calls,
        };
        assert_eq!(response["allowed"], got.refusal.is_none());
        assert_eq!(response["status"]["code"], json!(got.refusal.as_ref().map(|_| 403)));
        let printed_rules =
            format!("{:?}{:?}", got.refusal, got.warnings).matches("verbs: [").count();
        let audited = text(&response["auditAnnotations"]["grants"]).matches("\"verb\":").count();
        assert_eq!(audited, printed_rules, "{}: each printed rule is audited", fixture.name);
        let expected = expected(&fixture);
        if got != expected {
            wrong += &format!("\n{}\n  expected {expected:?}\n       got {got:?}", fixture.name);
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Fails unless `run` gives every case the plugin's verdict, and the words that it should mention.
pub fn assert_cases(run: impl Fn(&Fixture) -> (Value, usize)) {
    for case in testkit::cases::all() {
        let (response, _) = run(&fixture_of(&case, json!({})));
        let refusal = response["status"]["message"].as_str();
        assert!(case.expect.unwrap().agrees_with(refusal), "{}: {response}", case.name);
        testkit::assert_mentions(refusal.unwrap_or_default(), &case.mentions);
    }
}
