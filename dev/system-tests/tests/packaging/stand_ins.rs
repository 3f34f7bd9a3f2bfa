//! The two stand-ins for `kwctl` agree with each other, and with Kubewarden's SDK.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::symlink,
    path::Path,
    process::{Command, Output},
    sync::Arc,
};

use devhost::{
    admission::{SettingsValidationResponse, ValidationResponse},
    calls::{ContextAwareResource, Host},
};
use kubewarden_policy_sdk::{self as sdk, host_capabilities::kubernetes};
use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{
    assert_mentions,
    process::{built, command, fresh_module, output},
};

fn run(host: &str, module: &Path) -> Command {
    let mut run = command(built(host));
    run.args(["run", "--request-path=examples/request.json"]).arg(module);
    run
}

#[test]
fn the_interpreter_answers_as_wasmtime_does() {
    let module = fresh_module("annotated-policy.wasm");
    for (replay, mode, expected) in [
        ("granted", "deny", r#""allowed":true"#),
        ("not-granted", "deny", r#""code":403"#),
        ("not-granted-mutate", "mutate", "JSONPatch"),
        ("not-granted", "off", "Provided settings are not valid"),
    ] {
        let [interpreted, compiled] = ["replayhost", "devhost"].map(|host| {
            let Output { status, stdout, stderr } = run(host, &module)
                .arg(format!("--replay-host-capabilities-interactions=examples/{replay}.yml"))
                .arg(format!("--settings-json={}", json!({"blockOwnerDeletion": mode})))
                .output()
                .unwrap();
            (status, String::from_utf8([stdout, stderr].concat()).unwrap())
        });
        assert_eq!(interpreted, compiled);
        assert_mentions(&interpreted.1, &[expected]);
    }
}

#[test]
fn the_interpreter_says_what_it_cannot_run() {
    let refusal = |run: &mut Command| {
        let result = run.output().unwrap();
        assert_eq!(result.status.code(), Some(1));
        String::from_utf8(result.stderr).unwrap()
    };
    let module = fresh_module("annotated-policy.wasm");
    let live = refusal(run("replayhost", &module).arg("--allow-context-aware"));
    assert_mentions(&live, &["cannot ask a cluster"]);

    let folder = TempDir::new().unwrap();
    let broken = folder.path().join("broken.wasm");
    for bytes in [&b"apiVersion: v1"[..], &fs::read(module).unwrap()[..1000]] {
        fs::write(&broken, bytes).unwrap();
        let error = refusal(&mut run("replayhost", &broken));
        assert_mentions(&error, &["broken.wasm is not a WebAssembly module"]);
    }
}

#[test]
fn the_script_takes_the_development_host_only_to_ask_a_cluster() {
    // A PATH with no kwctl, even where that is installed.
    let tools = TempDir::new().unwrap();
    for tool in ["bash", "dirname"] {
        let found = output(command("bash").args(["-c", &format!("type -P {tool}")]));
        symlink(found.trim_end(), tools.path().join(tool)).unwrap();
    }
    let replay = "--replay-host-capabilities-interactions=examples/granted.yml";
    for (flags, host) in [
        (&[][..], "replayhost"),
        (&["--allow-context-aware", replay], "replayhost"),
        (&["--allow-context-aware"], "devhost"),
    ] {
        let mut script = command(testkit::path("scripts/kwctl.sh"));
        let help = output(script.env("PATH", tools.path()).arg("run").args(flags).arg("--help"));
        assert_mentions(&help, &[format!("Usage: {host} run")]);
    }
}

/// `make demo` waits for whatever `replayhost` depends on.
#[test]
fn the_demo_compiles_no_large_crate_for_its_host() {
    let tree = output(command("cargo").args([
        "tree",
        "--locked",
        "--offline",
        "--package=replayhost",
        "--prefix=none",
    ]));
    let crates: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains(&"wasmi"), "{tree}");
    for large in ["k8s-openapi", "kubewarden-policy-sdk", "owner-references-policy", "wasmtime"] {
        assert!(!crates.contains(&large), "{large}");
    }
}

/// The SDK's types are written out in full, so a field that it gains stops this from compiling.
#[test]
fn the_host_reads_every_field_of_the_sdks_calls() {
    let some = |text: &str| Some(text.to_owned());
    let (api_version, kind) = (|| "v1".to_owned(), || "Pod".to_owned());
    let masks = || Some(BTreeSet::from(["spec.volumes".to_owned()]));
    let host = Host {
        readable: vec![ContextAwareResource { api_version: api_version(), kind: kind() }],
        backend: Arc::new(|call| Ok(json!(call).to_string())),
    };
    let heard = |operation, request: &Value| {
        let call = host.call("kubewarden", "kubernetes", operation, request.to_string().as_bytes());
        serde_json::from_slice::<Value>(&call.unwrap()).unwrap()
    };

    let can_i = json!(kubernetes::CanIRequest {
        subject_access_review: kubernetes::SubjectAccessReview {
            groups: Some(vec!["team".into()]),
            resource_attributes: kubernetes::ResourceAttributes {
                group: some("apps"),
                name: some("web"),
                namespace: some("shop"),
                resource: "replicasets".into(),
                subresource: some("finalizers"),
                verb: "update".into(),
                version: some("v1"),
            },
            user: "operator".into(),
        },
        disable_cache: true,
    });
    assert_eq!(
        heard("can_i", &can_i)["KubernetesCanI"],
        json!({"request": can_i["subject_access_review"], "disable_cache": true})
    );
    let get = json!(kubernetes::GetResourceRequest {
        api_version: api_version(),
        kind: kind(),
        name: "web".into(),
        namespace: some("shop"),
        disable_cache: true,
        field_masks: masks(),
    });
    assert_eq!(heard("get_resource", &get)["KubernetesGetResource"], get);
    let all = json!(kubernetes::ListAllResourcesRequest {
        api_version: api_version(),
        kind: kind(),
        label_selector: some("app=web"),
        field_selector: some("spec.nodeName=a"),
        field_masks: masks(),
    });
    assert_eq!(heard("list_resources_all", &all)["KubernetesListResourceAll"], all);
    let list = json!(kubernetes::ListResourcesByNamespaceRequest {
        api_version: api_version(),
        kind: kind(),
        namespace: "shop".into(),
        label_selector: some("app=web"),
        field_selector: some("spec.nodeName=a"),
        field_masks: masks(),
    });
    assert_eq!(
        heard("list_resources_by_namespace", &list)["KubernetesListResourceNamespace"],
        list
    );
}

#[test]
fn the_host_reads_every_field_of_the_sdks_answers() {
    let verdict = json!(sdk::response::ValidationResponse {
        accepted: true,
        message: Some("why".into()),
        code: Some(403),
        mutated_object: Some(json!({"kind": "Pod"})),
        audit_annotations: Some([("warned".into(), "of this".into())].into()),
        warnings: Some(vec!["careful".into()]),
    });
    let read: ValidationResponse = serde_json::from_value(verdict.clone()).unwrap();
    assert_eq!(json!(read), verdict);

    let settings = json!(sdk::settings::SettingsValidationResponse {
        valid: true,
        message: Some("why".into())
    });
    let read: SettingsValidationResponse = serde_json::from_value(settings.clone()).unwrap();
    assert_eq!(json!(read), settings);
}
