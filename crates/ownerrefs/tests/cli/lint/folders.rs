//! Repositories: kustomizations, charts, and all that lies beside them.

use std::{net::TcpListener, os::unix::fs::symlink};

use serde_json::json;
use testkit::{assert_mentions, items};

use super::{BUNDLE, FINALIZERS_RULE, with_rule};
use crate::{Outcome, Scratch, each, outcome};

/// Runs with kubectl and helm on PATH.
pub fn with_tools(scratch: &Scratch, arguments: &str) -> Outcome {
    let tools = testkit::process::command("helm");
    let (_, path) = tools.get_envs().find(|(name, _)| *name == "PATH").unwrap();
    outcome(scratch.command(arguments).env("PATH", path.unwrap()))
}

fn dead_rule() -> String {
    with_rule(&FINALIZERS_RULE.replace("update", "patch"))
}

fn line_of(text: &str, part: &str) -> String {
    (1 + text[..text.find(part).unwrap()].matches('\n').count()).to_string()
}

fn kustomized() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "config/default/kustomization.yaml",
        "namePrefix: cache-\nresources: [../rbac]\npatches: [{path: label.yaml}]",
    );
    scratch.write(
        "config/default/label.yaml",
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: manager-role, labels: {a: b}}}",
    );
    scratch.write("config/rbac/kustomization.yaml", "resources: [all.yaml]");
    scratch.write("config/rbac/all.yaml", dead_rule());
    scratch
}

#[test]
fn a_kustomization_is_rendered_and_findings_point_to_its_files() {
    let scratch = kustomized();
    for path in [".", "config/default", "config/default/kustomization.yaml"] {
        let report = with_tools(&scratch, &format!("lint {path} -o json")).json();
        assert_eq!(each(&report, "/grants/0/user"), ["system:serviceaccount:cache:cache-manager"]);
        assert_eq!(each(&report, "/file"), ["config/rbac/all.yaml"]);
        assert_eq!(each(&report, "/line"), [line_of(BUNDLE, FINALIZERS_RULE)]);
    }
}

#[test]
fn without_a_tool_it_says_what_it_could_not_read() {
    let scratch = kustomized();
    let without =
        |path: &str| outcome(scratch.command(&format!("lint -v {path}")).env("PATH", "/nowhere"));
    let (alone, root) = (without("config/default"), without("."));
    assert_eq!((alone.code, root.code), (2, 1));
    for said in [&alone.stderr, &root.stderr] {
        assert_mentions(
            said,
            &["config/default: could not render", "neither kustomize nor kubectl is on PATH"],
        );
    }
    assert_mentions(&root.stderr, &["config/default/label.yaml: skipped, since it is a patch"]);
}

#[test]
fn nothing_is_fetched() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let scratch = kustomized();
    let url = format!("http://{}/more.yaml", server.local_addr().unwrap());
    scratch.write("config/rbac/kustomization.yaml", format!("resources: [all.yaml, '{url}']"));
    let linted = with_tools(&scratch, "lint .");
    assert_mentions(&linted.stderr, &["config/default: could not render", "refers to a URL"]);
    assert_eq!(linted.code, 1);
    assert!(server.accept().is_err());
}

#[test]
fn a_chart_is_judged_apart_from_the_other_copies_of_its_operator() {
    let scratch = Scratch::new();
    let template = with_rule("").replace("manager-role", "{{ .Values.role }}");
    scratch.write("chart/Chart.yaml", "{apiVersion: v2, name: cache, version: 1.0.0}");
    scratch.write("chart/values.yaml", "role: manager-role");
    scratch.write("chart/templates/all.yaml", &template);
    scratch.write("deploy/all.yaml", BUNDLE);
    let report = with_tools(&scratch, "lint . -o json").json();
    assert_eq!(each(&report, "/file"), ["chart/templates/all.yaml"]);
    assert_eq!(each(&report, "/line"), [line_of(&template, "resources: [memcacheds]")]);

    let dependency =
        "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.invalid'}]";
    scratch.write(
        "chart/Chart.yaml",
        format!("{{apiVersion: v2, name: cache, version: 1.0.0, {dependency}}}"),
    );
    let alone = with_tools(&scratch, "lint chart");
    assert_mentions(
        &(alone.stdout + &alone.stderr),
        &["chart/templates/all.yaml:", "without its dependencies"],
    );
}

#[test]
fn a_file_that_is_named_as_a_template_is_not_broken_rbac() {
    let scratch = Scratch::new();
    scratch.write("all.yaml", BUNDLE);
    scratch.write(
        "role.template.yaml",
        "rules:\n$(\n  cat more.yaml\n)\n- {apiGroups: [a], verbs: [get]}\n",
    );
    let linted = scratch.run("lint .");
    assert_eq!(linted.code, 0);
    assert_mentions(&linted.stderr, &["role.template.yaml: skipped, since it is a template"]);
}

#[test]
fn a_pre_release_is_judged_only_until_its_release_is_beside_it() {
    let scratch = Scratch::new();
    scratch.write("releases/cache-1.2.0-rc1.yaml", dead_rule());
    assert_eq!(scratch.run("lint .").code, 1);
    scratch.write("releases/cache-1.2.0.yaml", BUNDLE);
    let released = scratch.run("lint . -v");
    assert_eq!(released.code, 0);
    assert_mentions(
        &released.stderr,
        &["cache-1.2.0-rc1.yaml: skipped, since it is a pre-release"],
    );
}

#[test]
fn a_role_is_judged_even_if_a_later_file_has_its_name() {
    let scratch = Scratch::new();
    scratch.write("releases/1.yaml", dead_rule());
    scratch.write("releases/2.yaml", BUNDLE);
    let report = scratch.run("lint releases -v -o json").json();
    assert_eq!(each(&report, "/file"), ["releases/1.yaml"]);
    assert_mentions(&report["notes"].to_string(), &["two roles share a name"]);
}

#[test]
fn a_stray_file_is_skipped_and_counted_unless_it_is_named() {
    let scratch = Scratch::new();
    scratch.write("op.yaml", BUNDLE);
    scratch.write(
        "broken.yaml",
        format!("{}\n---\na: [", dead_rule().replace("manager-role", "other")),
    );
    scratch.write("hack/role.yaml", "{{ if .Enabled }}\nkind: Role\n{{ end }}");
    scratch.write("pkg/testdata/op.yaml", dead_rule());
    symlink("nowhere", scratch.0.path().join("link.yaml")).unwrap();
    symlink(".", scratch.0.path().join("loop")).unwrap();
    let linted = scratch.run("lint . -v");
    assert_eq!(linted.stdout, "no findings; 1 account judged, 5 files skipped\n");
    assert_mentions(
        &linted.stderr,
        &["broken.yaml:", "invalid YAML", "hack/role.yaml", "pkg/testdata/op.yaml", "link.yaml"],
    );
    for named in ["broken.yaml", "hack/role.yaml", "link.yaml"] {
        assert_eq!(scratch.run(&format!("lint op.yaml {named}")).code, 2, "{named}");
    }
    assert_eq!(scratch.run("lint pkg/testdata").code, 1);
}

/// Writes a kustomization for each of `manifests`, in the folders `path/0`, `path/1` and so on.
fn overlays(scratch: &Scratch, path: &str, manifests: &[String]) {
    for (index, manifest) in manifests.iter().enumerate() {
        scratch.write(&format!("{path}/{index}/kustomization.yaml"), "resources: [all.yaml]");
        scratch.write(&format!("{path}/{index}/all.yaml"), manifest);
    }
}

/// Grants the operator of [`BUNDLE`] one more rule.
pub fn extra_grant(rule: &str) -> String {
    let subject = json!({"kind": "ServiceAccount", "name": "manager", "namespace": "cache"});
    testkit::to_yaml(&testkit::rbac::grant("extra", &subject, None, items(&testkit::yaml(rule))))
}

#[test]
fn each_kustomization_of_one_path_is_combined_with_each_of_another() {
    let scratch = Scratch::new();
    let (cure, no_cure) = (extra_grant(FINALIZERS_RULE), extra_grant("[]"));
    let findings = || each(&with_tools(&scratch, "lint operator grants -o json").json(), "/file");
    overlays(&scratch, "operator", &[with_rule(""), with_rule("")]);
    overlays(&scratch, "grants", &[cure.clone(), cure.clone()]);
    assert_eq!(findings(), [""; 0]);
    // Only the first operator with the second grant lacks the permission.
    overlays(&scratch, "operator", &[with_rule(""), BUNDLE.into()]);
    overlays(&scratch, "grants", &[cure, no_cure]);
    assert_eq!(findings(), ["operator/0/all.yaml"]);
}

#[test]
fn too_many_combinations_are_noted_and_every_variant_is_still_judged() {
    let scratch = Scratch::new();
    let paths: Vec<_> = (0..8).map(|index| format!("op{index}")).collect();
    for path in &paths {
        for (file, bundle) in [("1.yaml", dead_rule()), ("2.yaml", BUNDLE.into())] {
            let bundle = bundle.replace("manager", &format!("{path}-manager"));
            scratch.write(&format!("{path}/{file}"), bundle);
        }
    }
    let report = scratch.run(&format!("lint {} -o json", paths.join(" "))).json();
    assert_eq!(
        each(&report, "/file"),
        Vec::from_iter(paths.iter().map(|it| format!("{it}/1.yaml")))
    );
    assert_mentions(&report["notes"].to_string(), &["over 200 ways, of which 2 were judged"]);
}

#[test]
fn what_a_gitignore_excludes_is_skipped_and_counted_unless_it_is_named() {
    let scratch = Scratch::new();
    scratch.write(".gitignore", "dist/*\r\n*.old.yaml\r\n");
    scratch.write("deploy/.gitignore", "!op.old.yaml\n");
    scratch.write("deploy/op.old.yaml", BUNDLE);
    scratch.write("dist/op.yaml", dead_rule());
    scratch.write("op.old.yaml", dead_rule());
    let linted = scratch.run("lint . -v");
    assert_eq!(linted.stdout, "no findings; 1 account judged, 2 files skipped\n");
    assert_mentions(&linted.stderr, &["dist/op.yaml: skipped, since a .gitignore excludes it"]);
    for named in ["dist", "op.old.yaml"] {
        assert_eq!(scratch.run(&format!("lint {named}")).code, 1, "{named}");
    }
}
