//! A program written against the second release, with the items that `released.rs` does not use.
//! It must keep compiling and passing as it is.

use std::collections::BTreeMap;

use owner_references_policy::{
    Cluster, Decision, Request, Response, Settings,
    cluster::{Access, DiscoveredKind, HostError, Query, Question, User, poll_once},
    evaluate,
    finding::{Cause, ClaimUser, Effect, Finding, Owners, Rule, Subject},
    kinds::{Guess, Mapping, Misspelling, built_in},
    request::{
        Operation,
        object::{Metadata, OwnerReference},
        pod::{self, PVC_PROTECTION, Pod},
    },
    response::{AdmissionResponse, describe},
    settings::{Action, Mode, OnHostError},
    words::{Advice, FailedCall, is_unprintable},
};
use serde_json::json;

/// It discovers one kind, and cannot make access reviews.
struct Discovering;

impl Cluster for Discovering {
    async fn review(&self, _: &User, _: &Access) -> Result<bool, HostError> {
        Err(HostError::Forbidden)
    }

    async fn get(&self, _: &Query<'_>, _: &str) -> Result<Option<String>, HostError> {
        Err(HostError::Unsupported)
    }

    async fn list(&self, _: &Query<'_>) -> Result<String, HostError> {
        Err(HostError::Unsupported)
    }

    async fn discover(
        &self,
        _: &str,
        _: Option<&str>,
        _: bool,
    ) -> Option<Result<Vec<DiscoveredKind>, HostError>> {
        let (kind, resource) = ("Mouse".into(), "mice".into());
        Some(Ok(vec![DiscoveredKind { kind, resource, namespaced: true }]))
    }

    fn lists_are_costly(&self) -> bool {
        true
    }
}

impl Advice for Discovering {
    fn on_failed_call(&self, failed: &FailedCall) -> Option<String> {
        let FailedCall { question: _, error, call, kind: _, text: _ } = failed;
        error.is_not_granted().then(|| format!("ask the platform team for {call}"))
    }

    fn on_refused_requester(&self) -> Option<&'static str> {
        None
    }
}

fn request(operation: &str) -> Request {
    let owner = json!({
        "apiVersion": "zoo.example.com/v1", "kind": "Mouse", "name": "pip", "uid": "u", "blockOwnerDeletion": true,
    });
    let object = json!({"metadata": {"name": "c", "ownerReferences": [owner]}});
    let request = json!({
        "operation": operation, "userInfo": {"username": "ann"}, "namespace": "shop", "name": "c",
        "resource": {"resource": "configmaps"}, "object": object, "oldObject": object,
    });
    Request::from_json(&request.to_string()).unwrap()
}

#[test]
fn a_host_with_discovery_and_advice_gets_the_same_response() {
    let (request, settings) = (request("CREATE"), Settings::default());
    assert!(request.resource.is("", "configmaps") && !request.is_cluster_scoped());
    let decision = poll_once(evaluate(&request, &settings, &Discovering)).unwrap();
    let refused: Vec<_> = decision.with(Effect::Deny).collect();
    assert_eq!((decision.is_allowed(), decision.json_patch()), (false, None));
    assert_eq!(refused[0].cause, Cause::Unchecked(Question::Review, HostError::Forbidden));
    assert_eq!((refused[0].grant(), &*refused[0].owners().unwrap().kind), (None, "Mouse"));

    let response = Response::with_advice(&request, &settings, &decision, &Discovering);
    let message = "could not check whether ann may block the deletion of Mouse \"pip\": \
        ask the platform team for the access review";
    let built = AdmissionResponse::new(Some((403, message.into())), Vec::new(), BTreeMap::new());
    assert_eq!(json!(AdmissionResponse::from(response)), json!(built));
    assert_eq!(
        json!(AdmissionResponse::default().with_uid(Some("u")).with_patch(Some("[]"))),
        json!({"uid": "u", "allowed": false, "patchType": "JSONPatch", "patch": "W10="})
    );
}

#[test]
fn a_delete_holds_no_object_and_is_admitted() {
    let request = request("DELETE");
    assert_eq!(request.old.metadata.owner_references, Vec::<OwnerReference>::new());
    let decision = poll_once(evaluate(&request, &Settings::default(), &Discovering));
    assert_eq!(decision, Some(Decision::default()));
}

#[test]
fn settings_give_their_defaults() {
    let settings = Settings::from_json(r#"{"exempt": {"namespaces": ["sh*"]}}"#).unwrap();
    assert!(settings.exempt.covers(&request("CREATE")));
    let [deny, warn, ignore] = [Action::Deny, Action::Warn, Action::Ignore].map(Mode::from);
    assert_eq!(Rule::ALL.map(|rule| settings.mode(rule)), [deny, deny, warn, warn, warn, ignore]);
    assert_eq!((settings.on_host_error(), settings.list_crds()), (OnHostError::Deny, true));
    assert!(settings.stateful_set_controller().ends_with(":statefulset-controller"));
    assert_eq!(settings.claim_protection_controllers()[1], "system:kube-controller-manager");
    assert_eq!(serde_json::from_value::<Settings>(json!({})).unwrap(), Settings::default());

    let contradiction = json!({"verifyOwners": [{"apiVersion": "a.io", "kind": "A"}]});
    assert!(Settings::from_value(contradiction).unwrap_err().to_string().contains("group/version"));
}

#[test]
fn the_other_functions_answer_as_they_did() {
    let finding = Finding {
        rule: Rule::ClaimsInUse,
        subject: Subject::Finalizers(vec![PVC_PROTECTION.into()]),
        cause: Cause::ClaimInUse(vec![pod::ClaimUser { pod: "db".into(), finished: false }]),
    };
    let sentence = describe(&request("UPDATE"), &Settings::default(), Effect::Warn, &finding);
    assert!(sentence.contains("is in use by pod \"db\""), "{sentence}");
    assert!(finding.rule.summary().contains(PVC_PROTECTION));

    let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]);
    let pod: Pod = serde_json::from_value(json!({"spec": {"volumes": volumes}})).unwrap();
    assert_eq!(pod.claim_names().collect::<Vec<_>>(), ["data"]);
    assert_eq!((pod.is_finished(), pod.holds(&Metadata::default())), (false, None::<ClaimUser>));
    assert!(Pod::FIELDS.contains(&"spec.nodeName") && pod.metadata.name.is_empty());

    let mice = Mapping::among("mouse", [("Mouse", "mice", true)].into_iter());
    assert_eq!(Mapping::preferred(mice.into_iter()).unwrap().resource, "mice");
    assert_eq!(built_in::KUBERNETES[0].api_version(), "v1");
    assert_eq!(User::with_implicit_groups("ann").groups, ["system:authenticated"]);
    assert!(is_unprintable('\u{202e}') && !OwnerReference::default().is_blocking());
}

#[allow(dead_code)] // It has only to compile.
fn no_type_has_grown(finding: Finding, effect: Effect, operation: Operation, access: Access) {
    let (Rule::BlockOwnerDeletion
    | Rule::ChangeOwners
    | Rule::ClaimTemplates
    | Rule::InvalidOwners
    | Rule::Finalizers
    | Rule::ClaimsInUse) = finding.rule;
    let (Subject::Object
    | Subject::Owners(Owners { .. })
    | Subject::Template(_, _)
    | Subject::Finalizers(_)) = finding.subject;
    let (Effect::Deny | Effect::Mutate | Effect::Warn | Effect::Audit) = effect;
    let (Operation::Create | Operation::Update | Operation::Delete | Operation::Connect) =
        operation;
    let Access {
        verb: _,
        group: _,
        version: _,
        resource: _,
        subresource: _,
        namespace: _,
        name: _,
    } = access;
    let _ = |(Mode::Deny | Mode::Mutate | Mode::Warn | Mode::Ignore)| ();
    let _ = |(Action::Deny | Action::Warn | Action::Ignore)| ();
    let _ = |(OnHostError::Deny | OnHostError::Allow)| ();
    let _ = |(Guess::NotGranted | Guess::NotListed), Misspelling { api_version: _, kind: _ }| ();
}
