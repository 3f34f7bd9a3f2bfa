//! `make push`, against a real registry on loopback.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{
    assert_mentions, items,
    process::{Daemon, built, command, free_port, output},
};

fn start_registry(folder: &Path) -> (Daemon, String) {
    let port = free_port();
    let address = format!("127.0.0.1:{port}");
    let config = json!({"version": "0.1", "storage": {"filesystem": {"rootdirectory": folder.join("data")}}, "http": {"addr": address}});
    fs::write(folder.join("registry.yml"), config.to_string()).unwrap();
    let mut daemon = Daemon::start(
        command("docker-registry").arg("serve").arg(folder.join("registry.yml")),
        &folder.join("log"),
    );
    daemon.wait_for_port(port);
    (daemon, address)
}

#[test]
fn a_pushed_module_is_signed_and_runs_when_pulled_by_digest() {
    let temporary = TempDir::new().unwrap();
    let folder = temporary.path();
    let (_registry, address) = start_registry(folder);
    let cosign = || {
        let mut cosign = command("cosign");
        cosign.current_dir(folder).env("COSIGN_PASSWORD", "");
        cosign
    };
    for name in ["ours", "theirs"] {
        output(cosign().args(["generate-key-pair", "--output-key-prefix", name]));
    }

    // The module is already built, and other tests are reading it.
    let mut push = command("make");
    push.args([
        "--silent",
        "--old-file=annotated-policy.wasm",
        "push",
        &format!("REGISTRY={address}/policies"),
    ]);
    let pushed = output(
        push.arg(format!("COSIGN_KEY={}", folder.join("ours.key").display()))
            .env("COSIGN_PASSWORD", ""),
    );
    let reference = pushed.trim();
    assert!(
        reference.starts_with(&format!("{address}/policies/owner-references-policy@sha256:")),
        "{reference}"
    );

    let oras = |arguments: &[&str]| {
        output(command("oras").current_dir(folder).args(arguments).arg("--plain-http"))
    };
    let tagged =
        format!("{address}/policies/owner-references-policy:v{}", env!("CARGO_PKG_VERSION"));
    assert!(reference.ends_with(oras(&["resolve", &tagged]).trim()));
    let manifest: Value = serde_json::from_str(&oras(&["manifest", "fetch", reference])).unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v1+json");
    assert_eq!(oras(&["manifest", "fetch-config", reference]).trim(), "{}");
    let layers: Vec<_> =
        items(&manifest["layers"]).iter().map(|layer| &layer["mediaType"]).collect();
    assert_eq!(layers, ["application/vnd.wasm.content.layer.v1+wasm"]);

    let verify = |key, reference: &str| {
        cosign()
            .args([
                "verify",
                "--key",
                key,
                "--insecure-ignore-tlog",
                "--new-bundle-format=false",
                reference,
            ])
            .output()
            .unwrap()
    };
    for signed in [reference, &tagged.replace(":v", "-chart:")] {
        let verified = verify("ours.pub", signed);
        assert!(verified.status.success(), "{}", String::from_utf8_lossy(&verified.stderr));
        assert!(!verify("theirs.pub", signed).status.success());
    }

    let chart = format!("oci://{address}/policies/owner-references-policy-chart");
    let rendered =
        output(command("helm").current_dir(folder).args(["template", "--plain-http", &chart]));
    assert_mentions(&rendered, &[format!("module: \"registry://{tagged}\"")]);

    oras(&["pull", reference]);
    let response = output(
        command(built("devhost"))
            .args([
                "run",
                "--request-path=examples/request.json",
                "--replay-host-capabilities-interactions=examples/not-granted.yml",
            ])
            .arg(folder.join("annotated-policy.wasm")),
    );
    assert_mentions(&response, &["\"allowed\":false", "replicasets/finalizers"]);
}

#[test]
fn two_clean_builds_give_the_same_digest() {
    let temporary = TempDir::new().unwrap();
    let (_registry, address) = start_registry(temporary.path());
    let copy = temporary.path().join("elsewhere");
    fs::create_dir(&copy).unwrap();
    let sources = [
        "Cargo.toml",
        "Cargo.lock",
        "metadata.yml",
        "crates",
        "deploy",
        "dev",
        "docs",
        "scripts",
        "src",
    ];
    output(command("cp").arg("-R").args(sources).arg(&copy));
    output(
        command(copy.join("scripts/build-wasm.sh"))
            .env_remove("CARGO_TARGET_DIR")
            .args(["owner-references-policy", "policy.wasm"]),
    );

    // Annotated alike, whichever of kwctl and the development host made the one in the checkout.
    let push = |module: &Path| {
        let annotated = copy.join("annotated-policy.wasm");
        output(
            command(built("devhost"))
                .args(["annotate", "-m", "metadata.yml", "-u", "docs/settings.md", "-o"])
                .args([&annotated, module]),
        );
        let chart =
            format!("{address}/owner-references-policy-chart:{}", env!("CARGO_PKG_VERSION"));
        output(command(copy.join("scripts/push.sh")).env("REGISTRY", &address))
            + &output(command("oras").args(["resolve", "--plain-http", &chart]))
    };
    let first = push(&testkit::process::fresh_module("policy.wasm"));
    // A timestamp in the manifest would differ by now.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_mentions(&first, &["@sha256:"]);
    assert_eq!(first, push(&copy.join("policy.wasm")));
}

#[test]
fn the_sbom_lists_what_is_linked_and_no_test_tool() {
    let sbom: Value = serde_json::from_str(&output(&mut command("scripts/sbom.sh"))).unwrap();
    let names: Vec<_> =
        items(&sbom["packages"]).iter().map(|package| testkit::text(&package["name"])).collect();
    for (name, expected) in [
        ("serde_json", true),
        ("kubewarden-policy-sdk", true),
        ("wasmtime", false),
        ("kube", false),
    ] {
        assert_eq!(names.contains(&name), expected, "{name}");
    }
}

#[test]
fn a_key_is_found_from_where_the_script_is_run_and_checked_before_pushing() {
    let temporary = TempDir::new().unwrap();
    let folder = temporary.path();
    let (_registry, address) = start_registry(folder);
    output(
        command("cosign")
            .current_dir(folder)
            .env("COSIGN_PASSWORD", "right")
            .arg("generate-key-pair"),
    );
    testkit::process::fresh_module("annotated-policy.wasm");
    let stored = || output(command("oras").args(["repo", "ls", "--plain-http", &address]));
    for (script, name) in
        [(&["scripts/push.sh"][..], "policy"), (&["scripts/image.sh", "push"], "provider")]
    {
        let push = |key, password| {
            let mut push = command(testkit::path(script[0]));
            push.args(&script[1..]).current_dir(folder).env("REGISTRY", &address);
            push.env("COSIGN_KEY", key).env("COSIGN_PASSWORD", password).output().unwrap()
        };
        for refused in [push("missing.key", "right"), push("cosign.key", "wrong")] {
            assert!(!refused.status.success() && !stored().contains(name));
            assert_mentions(&String::from_utf8_lossy(&refused.stderr), &["nothing was pushed"]);
        }
        let pushed = push("cosign.key", "right");
        assert!(pushed.status.success(), "{}", String::from_utf8_lossy(&pushed.stderr));
        let tagged = format!("{address}/owner-references-{name}:v{}", env!("CARGO_PKG_VERSION"));
        let verify = [
            "verify",
            "--key=cosign.pub",
            "--insecure-ignore-tlog",
            "--new-bundle-format=false",
            &tagged,
        ];
        output(command("cosign").current_dir(folder).args(verify));
    }
}
