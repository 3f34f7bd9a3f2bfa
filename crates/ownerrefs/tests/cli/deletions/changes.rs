//! `impact` on a whole change: `-f`, `--keep`, `--deleted-by` and `--settings`.

use serde_json::Value;
use testkit::{
    assert_mentions,
    objects::{blocking, owned},
};

use super::{names, stored};
use crate::{Scratch, each};

fn marked(name: &str, annotation: &str) -> Value {
    stored(
        "v1",
        "ConfigMap",
        &format!("a/{name}"),
        &format!("metadata: {{annotations: {{{annotation}}}}}"),
    )
}

#[test]
fn each_tool_spares_what_is_marked_for_it() {
    let scratch = Scratch::new();
    let release = [
        marked("helm", "helm.sh/resource-policy: keep"),
        marked("delete", "argocd.argoproj.io/sync-options: Delete=false"),
        marked("prune", "argocd.argoproj.io/sync-options: Prune=false"),
        marked("flux", "kustomize.toolkit.fluxcd.io/prune: disabled"),
    ];
    scratch.write_objects("old", &release);
    scratch.write("empty", "");
    for (flags, spared) in [
        ("kubectl", &[][..]),
        ("helm", &["helm"]),
        ("argocd", &["delete", "helm"]),
        ("argocd --keep empty", &["prune"]),
        ("flux --keep empty", &["flux"]),
    ] {
        let report =
            scratch.run(&format!("impact -f old --from old -o json --deleted-by {flags}")).json();
        assert_eq!(names(&report, "surviving"), spared, "{flags}");
        assert_eq!(names(&report, "deleted").len(), 4 - spared.len());
    }

    // No mark keeps an object from its Namespace, and `helm uninstall` does not read the stored one.
    scratch.write_objects("namespace", &[stored("v1", "Namespace", "a", "")]);
    scratch.write_objects("unmarked", &[stored("v1", "ConfigMap", "a/helm", "")]);
    for files in ["-f old -f namespace", "-f unmarked"] {
        let report = scratch
            .run(&format!("impact {files} --from old --from namespace --deleted-by helm -o json"));
        assert!(names(&report.json(), "deleted").contains(&"helm".into()), "{files}");
    }
    assert_eq!(scratch.run("impact -f empty --from old").code, 2);
    let lacking = scratch.run("impact -f old --from namespace");
    assert!(
        lacking.code == 1 && lacking.stdout.starts_with("incomplete: --from lacks"),
        "{}",
        lacking.stdout
    );
}

#[test]
fn only_the_difference_is_deleted_and_the_new_render_says_what_is_needed() {
    let scratch = Scratch::new();
    let web = |volumes| {
        stored(
            "apps/v1",
            "Deployment",
            "a/web",
            &format!("spec: {{template: {{spec: {{volumes: [{volumes}]}}}}}}"),
        )
    };
    let using = web("{name: c, configMap: {name: settings}}");
    scratch.write_objects("old", &[using.clone(), stored("v1", "ConfigMap", "a/settings", "")]);
    for (new, rules) in [(using, &["stillNeeded"][..]), (web(""), &[])] {
        scratch.write_objects("new", &[new]);
        let report = scratch.run("impact -f old --keep new --from old -o json").json();
        assert_eq!(names(&report, "deleted"), ["settings"]);
        assert_eq!(each(&report, "/rule"), rules);
    }
}

#[test]
fn settings_show_where_the_guard_stops_a_cascade() {
    let scratch = Scratch::new();
    let claim = stored("v1", "PersistentVolumeClaim", "a/disk", "spec: {volumeName: pv}");
    let claim = owned(claim, &[blocking("v1", "ConfigMap", "top")]);
    scratch.write_objects(
        "dump",
        &[
            stored("v1", "Namespace", "a", ""),
            stored("v1", "ConfigMap", "a/top", ""),
            claim.clone(),
        ],
    );
    for (settings, target, rules) in [
        ("cascadingDeletion: deny", "cm/top", &["keptByGuard"][..]),
        (
            "cascadingDeletion: deny",
            "cm/top --cascade foreground",
            &["keptByGuard", "deletionHangs"],
        ),
        ("cascadingDeletion: deny", "ns/a", &["keptByGuard", "deletionHangs"]),
        ("cascadingDeletion: deny", "pvc/disk", &["dataLoss"]),
        ("cascadingDeletion: warn", "cm/top", &["dataLoss"]),
        ("{cascadingDeletion: deny, exempt: {namespaces: [a]}}", "cm/top", &["dataLoss"]),
    ] {
        scratch.write("settings", settings);
        let report =
            scratch.run(&format!("impact {target} --from dump --settings settings -o json")).json();
        assert_eq!(each(&report, "/rule"), rules, "{settings} {target}");
    }
    scratch.write("settings", "cascadingDeletion: deny");
    scratch.write_objects("later", &[stored("v1", "ConfigMap", "a/other", ""), claim]);
    assert_mentions(
        &scratch.run("audit --from later --settings settings").stdout,
        &["keptByGuard", "is gone"],
    );
    assert_mentions(&scratch.run("audit --from later").stdout, &["ownerMissing", "save first"]);

    // The owner's kind is no longer served, as after its CRD's deletion.
    let claim = stored("v1", "PersistentVolumeClaim", "a/disk", "spec: {volumeName: pv}");
    scratch.write_objects("later", &[owned(claim, &[blocking("v1", "Herd", "north")])]);
    assert_mentions(
        &scratch.run("audit --from later --settings settings").stdout,
        &["keptByGuard"],
    );
    assert_mentions(&scratch.run("audit --from later").stdout, &["save first", "served again"]);
}
