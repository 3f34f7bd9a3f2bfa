//! A program written against version 0.1.0. It must keep compiling and passing as it is, so every
//! released struct is built by a literal, and every released enum is matched without a wildcard.

use std::{cell::RefCell, rc::Rc};

use owner_references_policy::{
    Cluster, Decision, MAX_LOOKUPS, MAX_REVIEWS, Request, Response, Settings,
    claims::{PVC_PROTECTION, Pod},
    cluster::{Access, HostError, Query, User, now, read_review_status},
    decision::{Effect, Repair},
    evaluate,
    finding::{
        Cause, ClaimUser, Finding, Grant, Guess, Misspelling, NearMiss, Owners, Question, Rule,
        Subject,
    },
    kinds::{
        Mapping, best,
        built_in::{self, Api, KUBERNETES, Kind, OPENSHIFT},
        conventional_plural, split_api_version,
    },
    kubewarden::{HostCall, validate, validate_settings, wapc_init},
    object::{Metadata, OwnerReference, StatefulSetSpec},
    request::{MalformedRequest, Operation, Resource, Snapshot},
    response::Refusal,
    settings::{Action, Exempt, InvalidSettings, Mode, OnHostError, OwnerKind, VerifiedKind},
    words::{describe, printable, quoted, role, yaml_scalar},
};
use serde_json::json;

/// Neither `Send` nor `Sync`, and it finds nothing by name.
#[derive(Default)]
struct ListOnly(Rc<RefCell<Vec<Access>>>);

impl Cluster for ListOnly {
    async fn review(&self, _: &User, access: &Access) -> Result<bool, HostError> {
        self.0.borrow_mut().push(access.clone());
        read_review_status(br#"{"allowed":false}"#)
    }

    async fn get(&self, _: &Query<'_>, _: &str) -> Result<Option<String>, HostError> {
        Ok(None)
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        let Query { api_version: _, kind: _, namespace: _, fields: _, fresh: _ } = query;
        let spec = json!({
            "group": "zoo.example.com", "names": {"kind": "Mouse", "plural": "rodents"},
            "scope": "Namespaced", "versions": [{"name": "v1", "served": true}],
        });
        Ok(json!({"items": [{"spec": spec}]}).to_string())
    }
}

fn request() -> Request {
    let reference = OwnerReference {
        uid: "u".into(),
        api_version: "zoo.example.com/v1".into(),
        kind: "Mouse".into(),
        name: "pip".into(),
        controller: None,
        block_owner_deletion: Some(true),
    };
    let metadata = Metadata {
        name: "c".into(),
        uid: String::new(),
        owner_references: vec![reference],
        finalizers: Vec::new(),
        deletion_timestamp: None,
        deletion_grace_period_seconds: None,
    };
    Request {
        operation: Operation::Create,
        user: User { name: "ann".into(), groups: Vec::new() },
        kind: "ConfigMap".into(),
        resource: Resource {
            group: "".into(),
            version: "v1".into(),
            resource: "configmaps".into(),
        },
        subresource: String::new(),
        namespace: "shop".into(),
        name: "c".into(),
        new: Snapshot {
            metadata,
            claim_templates: StatefulSetSpec::default().into_claim_templates(),
        },
        old: Snapshot::default(),
    }
}

#[test]
fn a_host_of_its_own_gets_the_same_decision() {
    let settings = Settings { block_owner_deletion: Some(Mode::Mutate), ..Settings::default() };
    let (request, cluster) = (request(), ListOnly::default());
    let decision = now(evaluate(&request, &settings, &cluster)).unwrap();
    let Decision { findings, repairs } = &decision;
    assert_eq!(repairs, &[Repair { index: 0, flag: Some(false) }]);
    let (effect, finding @ Finding { rule, subject, cause }) = &findings[0];
    assert_eq!((effect, rule.id()), (&Effect::Mutate, "blockOwnerDeletion"));
    let Subject::Owners(Owners { api_version: _, kind: _, names: _ }) = subject else { panic!() };
    let Cause::NotPermitted(grant) = cause else { panic!("{cause:?}") };
    let Grant { user: _, access, guess: None, near_miss: None } = &**grant else { panic!() };
    assert_eq!(cluster.0.borrow()[0].rbac_resource(), "rodents/finalizers");

    let Response { refusal, warnings, audit_annotations: _ } =
        Response::new(&request, &settings, &decision);
    assert_eq!(refusal.map(|Refusal { code, message: _ }| code), None);
    assert_eq!(warnings, [describe(&request, &settings, *effect, finding)]);
    assert!(warnings[0].ends_with(&role(access)));
}

#[test]
fn stored_settings_load_whole() {
    let stored = testkit::yaml(&testkit::read("policy-tests/released/values.yaml"));
    let list = |text: &str| vec![text.to_owned()];
    let (api_version, kind) = (String::from("zoo.example.com/v1"), String::from("Mouse"));
    let expected = Settings {
        block_owner_deletion: Some(Mode::Deny),
        change_owners: Some(Action::Warn),
        claim_templates: Some(Action::Deny),
        invalid_owners: Some(Action::Deny),
        finalizers: None,
        claims_in_use: Some(Action::Warn),
        on_host_error: Some(OnHostError::Allow),
        exempt: Exempt { users: list("backup-*"), groups: Vec::new(), namespaces: list("dev") },
        owner_kinds: vec![OwnerKind {
            api_version: api_version.clone(),
            kind: kind.clone(),
            resource: "mice".into(),
            namespaced: true,
        }],
        list_crds: Some(false),
        verify_owners: vec![VerifiedKind { api_version, kind }],
        guarded_finalizers: list("example.com/backup"),
        stateful_set_controller: Some("system:kube-controller-manager".into()),
        claim_protection_controllers: list("someone"),
    };
    assert_eq!(Settings::from_value(stored["settings"].clone()), Ok(expected));
    let ids = "blockOwnerDeletion changeOwners claimTemplates invalidOwners finalizers claimsInUse";
    assert!(Rule::ALL.map(Rule::id).join(" ").starts_with(ids));
}

#[test]
fn the_other_functions_answer_as_they_did() {
    let list_type = Mapping::of("PodList", "Pod", "pods", true);
    let pod = Mapping { resource: "pods".into(), namespaced: true, list_of: None };
    assert_eq!(best(list_type.into_iter().chain([pod.clone()])), Some(pod.clone()));
    assert_eq!(built_in::mapping("", "v1", "Pod"), Some(pod));
    let meant = Misspelling { api_version: "v1".into(), kind: "Pod".into() };
    assert_eq!(built_in::misspelling("POD", None), Some(meant));
    let Api { group: "", version: "v1", kinds: [Kind { kind: _, resource: _, namespaced: _ }, ..] } =
        KUBERNETES[0]
    else {
        panic!()
    };
    assert!(built_in::is_complete_for("apps", "v9") && built_in::apis().count() > OPENSHIFT.len());
    assert_eq!(["", "/v1", "a/b/c"].map(split_api_version), [None, Some(("", "v1")), None]);
    assert_eq!(conventional_plural("Policy"), "policies");
    assert_eq!(
        [printable("\n", 9), quoted("a", 9), yaml_scalar("no")].concat(),
        r#"\u000a"a""no""#
    );
    assert_eq!(
        (MAX_REVIEWS, MAX_LOOKUPS, PVC_PROTECTION),
        (100, 100, "kubernetes.io/pvc-protection")
    );
    assert_eq!(Pod::default().holds(&Metadata::default()), None::<ClaimUser>);

    let malformed: MalformedRequest = Request::from_json("").unwrap_err();
    let invalid: InvalidSettings = Settings::from_json("1").unwrap_err();
    let codes = [Response::malformed(&malformed), Response::misconfigured(&invalid)];
    assert_eq!(codes.map(|response| response.refusal.unwrap().code), [400, 500]);
    let (host, _): (HostCall, extern "C" fn()) = (&|_, _| Err(String::new()), wapc_init);
    assert!(validate(b"", host).starts_with(br#"{"accepted":false"#));
    assert!(validate_settings(b"{}").starts_with(br#"{"valid":true"#));
}

#[allow(dead_code)] // It has only to compile.
fn no_enum_has_gained_a_variant(cause: Cause, error: HostError, question: Question, grant: Grant) {
    use {Cause as C, HostError as H, NearMiss as N};
    let (C::NotPermitted(_)
    | C::KindNotServed(_)
    | C::NamespacedOwner
    | C::SelfReference
    | C::OwnerMissing
    | C::OwnerRecreated
    | C::ClaimInUse(_)
    | C::TooManyQuestions(_)
    | C::Unchecked(..)) = cause;
    let (H::CapabilityNotGranted
    | H::KindNotGranted
    | H::Forbidden
    | H::Unsupported
    | H::NotConnected
    | H::KindNotServed
    | H::UnsafeName
    | H::UnreadableReply
    | H::Failed(_)) = error;
    let (Question::Review | Question::KindLookup(_) | Question::Objects(_)) = question;
    let (None | Some(Guess::NotGranted | Guess::NotListed)) = grant.guess;
    let (None
    | Some(N::PatchOnly | N::OnDependent(_) | N::Singular | N::RoleOnly | N::ListKind(_))) =
        grant.near_miss;
}
