//! The npm package, as `make npm-package` packs it.

use std::fs;

use corpus::{fixture_of, run};
use serde_json::json;
use system_tests::{chart::single_policy, installation::Installation};
use testkit::{
    assert_mentions, cases,
    control_plane::{ControlPlane, Plugin},
    fixtures,
    objects::{blocking, config_map, owned, rule, tenant},
    process::{command, output},
    yaml,
};

#[test]
fn the_installed_package_answers_as_the_core_does() {
    let from_cases = cases::all().into_iter().flat_map(|case| {
        ["deny", "mutate"].map(|mode| fixture_of(&case, json!({"blockOwnerDeletion": mode})))
    });
    let corpus = fixtures::all().into_iter().chain(from_cases).map(|fixture| {
        let mut entry = json!(fixture);
        entry["response"] = run(&fixture).0;
        entry
    });
    let folder = tempfile::TempDir::new().unwrap();
    let write = |name, contents: String| fs::write(folder.path().join(name), contents).unwrap();
    write("corpus.json", json!(corpus.collect::<Vec<_>>()).to_string());
    write("package.json", json!({"private": true, "type": "module"}).to_string());
    write("installed.test.js", testkit::read("js/test/installed.test.js"));
    let package =
        testkit::path(&format!("dist/owner-references-policy-{}.tgz", env!("CARGO_PKG_VERSION")));
    output(
        command("npm")
            .current_dir(&folder)
            .args(["install", "--offline", "--no-audit"])
            .arg(package),
    );
    output(command("node").current_dir(&folder).args(["--test", "installed.test.js"]));

    // The packed types must stand alone, and know every setting.
    let schema = yaml(&testkit::read("settings.schema.json"));
    let keys = schema["properties"]
        .as_object()
        .unwrap()
        .keys()
        .map(|key| format!("{key}: true, "))
        .collect::<String>();
    write(
        "uses.ts",
        format!(
            "import type {{ Settings }} from 'owner-references-policy';\nexport const keys: Record<keyof Settings, true> = {{ {keys}}};"
        ),
    );
    let compiler = testkit::path("js/node_modules/.bin/tsc");
    output(
        command(compiler)
            .current_dir(&folder)
            .args(["--strict", "--noEmit", "--module", "nodenext", "uses.ts"]),
    );
}

#[test]
fn the_example_webhook_refuses_and_repairs() {
    let plane = ControlPlane::start(Plugin::Off);
    plane
        .api
        .ensure(&[cases::definition(&yaml("{group: zoo.example.com, kind: Mouse, plural: mice}"))]);
    let rules = [
        rule("", "configmaps", &["create"]),
        rule("zoo.example.com", "mice/finalizers", &["update"]),
    ];
    let (permitted, unpermitted) =
        (tenant(&plane.api, "permitted", &rules), tenant(&plane.api, "unpermitted", &rules[..1]));
    for mode in ["deny", "mutate"] {
        let objects = single_policy(json!({"blockOwnerDeletion": mode}));
        let _installed = Installation::served_by(&plane, &objects, |port| {
            let mut node = command("node");
            node.arg("js/example/dist/webhook.js")
                .env("HOST", "127.0.0.1")
                .env("PORT", port.to_string());
            node.env("TLS_CERT", plane.file("tls.crt")).env("TLS_KEY", plane.file("tls.key"));
            node.env("POLICY_SETTINGS", json!({"blockOwnerDeletion": mode}).to_string());
            node
        });
        let child = |namespace| {
            owned(config_map(namespace, mode), &[blocking("zoo.example.com/v1", "Mouse", "pip")])
        };
        let flag = "/metadata/ownerReferences/0/blockOwnerDeletion";
        assert_eq!(permitted.create(&child("permitted")).ok().pointer(flag), Some(&json!(true)));
        let reply = unpermitted.create(&child("unpermitted"));
        if mode == "deny" {
            assert_mentions(reply.refusal(), &["mice/finalizers"]);
        } else {
            assert_mentions(&reply.warnings[0], &["turned off", "mice/finalizers"]);
            assert_eq!(reply.ok().pointer(flag), Some(&json!(false)));
        }
    }
}

#[test]
fn the_two_modules_keep_their_imports_apart() {
    let holds = |path, name: &[u8]| {
        fs::read(testkit::path(path)).unwrap().windows(name.len()).any(|bytes| bytes == name)
    };
    let binding = "js/package/generated/binding_bg.wasm";
    assert!(holds("policy.wasm", b"__host_call") && !holds("policy.wasm", b"__wbindgen"));
    assert!(holds(binding, b"__wbindgen") && !holds(binding, b"__host_call"));
}
