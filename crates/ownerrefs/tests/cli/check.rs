//! `ownerrefs check`.

mod batches;
mod input;
mod rbac;
mod reasons;
mod slips;
mod warnings;

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{self, Case, Verdict},
    control_plane::{ADMIN, ControlPlane, GUEST, Plugin},
    fixtures, items,
    process::{command, output},
    text,
};

use crate::{Scratch, each, outcome};

/// Writes a case's files, and returns the arguments that check it.
fn lay_out(scratch: &Scratch, case: &Case) -> String {
    scratch.write_objects("object.yaml", &[case.object()]);
    scratch.write_objects("cluster/crds.yaml", &case.definitions());
    scratch.write_objects("cluster/rbac/roles.YML", &case.rbac());
    let mut arguments = format!("check object.yaml --as {}", case.user.name);
    if let Some(group) = &case.user.group {
        arguments += &format!(" --as-group {group}");
    }
    if let Some(old) = &case.existing {
        scratch.write_objects("old.yaml", std::slice::from_ref(old));
        arguments += &format!(" --old old.yaml --subresource={}", case.subresource);
    }
    arguments
}

/// A folder that holds the files of `examples/check/<folder>`.
fn example(folder: &str) -> Scratch {
    let scratch = Scratch::new();
    for entry in std::fs::read_dir(testkit::path(&format!("examples/check/{folder}"))).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            scratch
                .write(path.file_name().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        }
    }
    scratch
}

fn errors(report: &Value) -> Option<String> {
    let errors = items(&report["findings"]).iter().filter(|finding| finding["level"] == "error");
    Some(errors.map(|finding| text(&finding["message"])).collect::<Vec<_>>().join("; "))
        .filter(|errors| !errors.is_empty())
}

#[track_caller]
fn assert_verdict(scratch: &Scratch, case: &Case, arguments: &str) {
    let (checked, verdict) = (scratch.run(&format!("{arguments} -o json")), case.expect.unwrap());
    let refusal = errors(&checked.json());
    assert!(verdict.agrees_with(refusal.as_deref()), "{}: {}", case.name, checked.stdout);
    assert_eq!(checked.code, i32::from(verdict != Verdict::Allow));
    assert_mentions(&refusal.unwrap_or_default(), &case.mentions);
}

/// The built module, given the files that `check` wrote, must say what `check` said.
#[track_caller]
fn assert_replays(scratch: &Scratch, arguments: &str) {
    let report = scratch
        .run(&format!("{arguments} -o json --write-request request.json --write-replay replay.yml"))
        .json();
    let response = output(
        command(testkit::path("scripts/kwctl.sh"))
            .current_dir(scratch.0.path())
            .args([
                "run",
                "--allow-context-aware",
                "--request-path=request.json",
                "--replay-host-capabilities-interactions=replay.yml",
            ])
            .args(arguments.contains("--settings").then_some("--settings-path=settings.json"))
            .arg(testkit::process::fresh_module("annotated-policy.wasm")),
    );
    assert!(!response.contains("could not check"), "{response}");
    let response: Value = serde_json::from_str(&response).unwrap();
    // On Kubewarden the module does not list CRDs only to suggest a kind from another group.
    let without_hint = |message: &str| message.split(" (did you mean").next().map(String::from);
    assert_eq!(
        response["status"]["message"].as_str().map(without_hint),
        errors(&report).as_deref().map(without_hint),
        "{arguments}"
    );
}

#[test]
fn offline_gives_the_plugins_verdict_and_its_rbac_cures_it() {
    for case in cases::all() {
        let scratch = Scratch::new();
        let arguments = lay_out(&scratch, &case) + " --from cluster";
        assert_verdict(&scratch, &case, &arguments);
        assert_replays(&scratch, &arguments);
        let fix = scratch.run(&format!("{arguments} -o rbac"));
        assert_eq!(
            fix.stdout.is_empty(),
            matches!(case.expect, Some(Verdict::Allow | Verdict::DenyUnknownKind)),
            "{}",
            case.name
        );
        scratch.write("fix.yaml", fix.stdout);
        let expected = i32::from(case.expect == Some(Verdict::DenyUnknownKind));
        assert_eq!(
            scratch.run(&format!("{arguments} --from fix.yaml")).code,
            expected,
            "{}",
            case.name
        );
    }
}

#[test]
fn an_admission_review_gets_the_fixtures_response() {
    for fixture in fixtures::all()
        .into_iter()
        .filter(|fixture| !fixture.host.no_lookups && fixture.host.failing_calls.is_empty())
    {
        let scratch = Scratch::new();
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": fixture.request});
        scratch.write("review.json", review.to_string());
        scratch.write(
            "settings.json",
            if fixture.settings.is_null() { "{}".into() } else { fixture.settings.to_string() },
        );
        scratch.write("cluster.json", json!(fixture.cluster).to_string());
        let arguments = "check review.json --settings settings.json --from cluster.json";
        let report = scratch.run(&format!("{arguments} -o json")).json();
        assert_eq!(
            (errors(&report), &report["patch"]),
            (fixture.expect.refusal, &fixture.expect.patch),
            "{}",
            fixture.name
        );
        if fixture.expect.host_calls > 0 {
            assert_replays(&scratch, arguments);
        }
    }
}

#[test]
fn a_cluster_gives_the_same_verdicts_and_takes_the_rbac() {
    let (plane, cases) = (ControlPlane::start(Plugin::Off), cases::all());
    cases::install(&plane.api, &cases);
    let kubeconfig = plane.kubeconfig(ADMIN);
    let scratch = Scratch::new();
    for case in &cases {
        let arguments = format!(
            "{} --kubeconfig {} --context test",
            lay_out(&scratch, case),
            kubeconfig.display()
        );
        assert_verdict(&scratch, case, &arguments);
        assert_replays(&scratch, &arguments);
        if matches!(case.expect, Some(Verdict::DenyFinalizers | Verdict::DenyDelete)) {
            plane
                .api
                .ensure(&testkit::documents(&scratch.run(&format!("{arguments} -o rbac")).stdout));
            plane.api.wait_for_rbac();
            assert_eq!(scratch.run(&arguments).code, 0, "{}", case.name);
        }
    }

    let arguments = lay_out(&scratch, &cases[0]);
    let unable = outcome(scratch.command(&arguments).env("KUBECONFIG", plane.kubeconfig(GUEST)));
    assert_eq!(unable.code, 2);
    assert_mentions(&unable.stderr, &["could not check", "subjectaccessreviews"]);
}

#[test]
fn what_cannot_run_exits_2_and_says_why() {
    let scratch = Scratch::new();
    scratch.write("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: p}}");
    scratch.write("two.yaml", "a: 1\n---\nb: 2");
    scratch.write(
        "secret.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {ownerReferences: hunter2}}",
    );
    scratch.write("off.yaml", "blockOwnerDeletion: off");
    scratch.write("broken.kubeconfig", "users: hunter2");
    scratch.write("empty/README", "");
    for (arguments, cause) in [
        ("check pod.yaml --from pod.yaml", "--as"),
        ("check pod.yaml --as u", "pass --from"),
        ("check pod.yaml --as u --kubeconfig broken.kubeconfig", "not a valid kubeconfig"),
        ("check none.yaml --as u --from pod.yaml", "cannot read none.yaml"),
        ("check two.yaml --as u --from pod.yaml", "two.yaml holds no Kubernetes object"),
        (
            "check secret.yaml --as u --from pod.yaml",
            "secret.yaml:1: Secret: metadata.ownerReferences: expected a sequence",
        ),
        (
            "check pod.yaml --as u --from pod.yaml --settings off.yaml",
            "off.yaml:1: invalid settings: blockOwnerDeletion",
        ),
        ("check pod.yaml --as u --from empty", "holds no .yaml"),
        ("lint -", "no Kubernetes object"),
        ("lint - -", "given twice"),
        ("lint pod.yaml -o xml", "possible values"),
    ] {
        let failed = scratch.run(arguments);
        assert_eq!((failed.code, failed.stdout.as_str()), (2, ""), "{arguments}");
        assert_mentions(&failed.stderr, &[cause]);
        assert!(!failed.stderr.contains("hunter2"), "{}", failed.stderr);
    }
}

#[test]
fn a_manifest_without_a_namespace_goes_into_the_one_given() {
    let scratch = Scratch::new();
    scratch.write("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: \"\\e[2J\", uid: u, blockOwnerDeletion: true}]}}");
    let arguments = "check pod.yaml --as u --from pod.yaml -n shop";
    assert_eq!(
        each(&scratch.run(&format!("{arguments} -o json")).json(), "/grants/0/namespace"),
        ["shop"]
    );

    let forced = |no_color| {
        outcome(scratch.command(arguments).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color))
            .stdout
    };
    assert!(forced("").contains("\x1b[31m") && !forced("").contains("\x1b[2J"));
    assert!(!forced("1").contains('\x1b'));
}
