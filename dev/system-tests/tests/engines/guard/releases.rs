//! The guard outlives the release. During each change, a probe sends the garbage collector's DELETE without pause.
//! Bare CustomResourceDefinitions stand in for Kubewarden and Gatekeeper, on which today's guard does not depend.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use system_tests::chart::{REPOSITORY, released_chart, render_chart};
use testkit::{admission_policies::wait_until_loaded, assert_mentions, objects::*, text, yaml};

use super::{Cluster, bound_claim};
use crate::{engine::Engine, on_each_engine};

const GUARDED: &str = "{variant: enforce, settings: {cascadingDeletion: deny, crdDeletion: deny}}";
const UPGRADE: &str = "helm upgrade --install owner-references deploy/chart --values values.yaml";

/// A cluster with the engines' kinds, and the values that the commands use.
fn start(engine: Engine) -> Cluster {
    let cluster =
        Cluster::start(&[Engine::Kubewarden.stand_ins(), Engine::Gatekeeper.stand_ins()].concat());
    let mut values = engine.values(&yaml(GUARDED));
    json_patch::merge(&mut values, &json!({"module": {"repository": REPOSITORY}}));
    cluster.write("values.yaml", &values.to_string());
    cluster
}

/// A claim whose owner is gone.
fn kept_claim(cluster: &Cluster) -> Value {
    let owner = cluster.create(&config_map("db", "owner"));
    let claim = cluster.create(&bound_claim("db", "data", &[&owner]));
    cluster.admin.delete(&owner, "Background").ok();
    cluster.assert_kept(&claim);
    claim
}

/// Runs `change`, and checks that the claim is kept until the API server has loaded all that changed.
fn assert_kept_throughout(cluster: &Cluster, claim: &Value, change: impl FnOnce()) {
    let (is_over, deadline) = (AtomicBool::new(false), Instant::now() + Duration::from_secs(600));
    thread::scope(|scope| {
        let probe = scope.spawn(|| {
            let mut sent = 0;
            while !is_over.load(Relaxed) && Instant::now() < deadline {
                assert_mentions(cluster.try_to_collect(claim).refusal(), &["is protected"]);
                sent += 1;
            }
            sent
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            change();
            wait_until_loaded(&cluster.admin);
        }));
        is_over.store(true, Relaxed);
        assert!(probe.join().unwrap() > 10 && outcome.is_ok());
    });
    cluster.assert_untouched(claim);
}

/// Installs the guarded release after `earlier`, and runs `change`.
fn assert_outlives(engine: Engine, earlier: &str, change: &str) -> Cluster {
    let cluster = start(engine);
    assert_mentions(&cluster.run(&format!("{earlier}\n{UPGRADE}")), &["Removing the guard"]);
    cluster.wait_for_guard();
    assert_kept_throughout(&cluster, &kept_claim(&cluster), || drop(cluster.run(change)));
    cluster
}

#[test]
fn an_upgrade_without_the_guards_values() {
    let change = format!(
        "{UPGRADE} --set settings.cascadingDeletion=null\n{UPGRADE} --set settings=null | grep 'still in force'"
    );
    assert_outlives(Engine::Kubewarden, "", &change);
}

#[test]
fn going_back_to_warn() {
    let change =
        format!("{UPGRADE} --set variant=warn\n{UPGRADE} --set settings.cascadingDeletion=warn");
    assert_outlives(Engine::Kubernetes, "", &change);
}

#[test]
fn a_rollback_to_no_guard_and_to_a_narrower_one() {
    let earlier =
        format!("{UPGRADE} --set settings=null\n{UPGRADE} --set 'enforcedNamespaces={{shop}}'");
    let change = "helm rollback owner-references 2\nhelm rollback owner-references 1\nhelm rollback owner-references 3";
    assert_outlives(Engine::Kubewarden, &earlier, change);
}

#[test]
fn an_uninstall_and_a_new_install_until_the_guard_is_removed() {
    let cluster = assert_outlives(
        Engine::Kubewarden,
        "",
        &format!("helm uninstall owner-references\n{UPGRADE}"),
    );
    let remove = command_in("docs/guard.md", "## Removing the guard", "guard remove");
    cluster
        .run(&remove.replace("ownerrefs", &testkit::process::built("ownerrefs").to_string_lossy()));
    let claim = bound_claim("db", "data", &[]);
    testkit::until("the guard to go", || cluster.try_to_collect(&claim).code != 403);
    cluster.assert_untouched(&claim);
}

#[test]
fn a_change_of_engine() {
    let change =
        format!("{UPGRADE} --set engine=kubewarden\n{UPGRADE} --set engine=kubernetes\n{UPGRADE}");
    assert_outlives(Engine::Gatekeeper, "", &change);
}

#[test]
fn a_change_of_policy_server() {
    let change =
        format!("{UPGRADE} --set policyServer.create=true,policyServer.image=i\n{UPGRADE}");
    assert_outlives(Engine::Kubewarden, "", &change);
}

fn the_emergency_command(engine: Engine) {
    let (page, command) = match engine {
        Engine::Kubewarden => ("docs/deploying.md", "kubectl delete clusteradmissionpolicies"),
        Engine::Kubernetes => {
            ("docs/engines.md", "kubectl delete validatingadmissionpolicybindings")
        }
        Engine::Gatekeeper => ("docs/engines.md", "kubectl delete ownerreferences"),
    };
    assert_outlives(
        engine,
        "",
        &format!("{} | grep deleted", command_in(page, "", command).trim()),
    );
}
on_each_engine!(the_emergency_command);

/// The first `sh` block after `heading` that holds `words`.
fn command_in(page: &str, heading: &str, words: &str) -> String {
    let page = testkit::read(page);
    let mut blocks = page[page.find(heading).unwrap()..].split("```sh\n").skip(1);
    blocks
        .find_map(|rest| Some(rest.split_once("```")?.0).filter(|it| it.contains(words)))
        .unwrap()
        .into()
}

/// Today's module and provider serve the last release's policies. A thread stands in for the engine's controller,
/// and takes the webhooks away the moment that Helm deletes the old guard.
fn the_changelogs_upgrade_from_the_last_release(engine: Engine) {
    let (cluster, old_chart) = (start(engine), testkit::path(&released_chart(3)));
    let old = render_chart(&released_chart(3), &engine.values(&yaml(GUARDED)));
    cluster.run(&format!(
        "helm install owner-references {} --values values.yaml",
        old_chart.display()
    ));
    cluster.run("kubectl delete validatingwebhookconfigurations --all");
    let _server =
        (engine != Engine::Kubernetes).then(|| engine.install_objects(&cluster.plane, &old));
    wait_until_loaded(&cluster.admin);
    let is_guard =
        |it: &&Value| it["metadata"]["annotations"]["owner-references-policy/guard"].is_string();
    let old_guard = old
        .iter()
        .find(|it| is_guard(it) && !text(&it["metadata"]["name"]).contains("-cascading-"))
        .unwrap();

    // The old guard refuses the owner's deletion itself, unless the owner is gone before the claim comes.
    let gone = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "gone", "uid": "gone"}});
    let claim = cluster.create(&bound_claim("db", "data", &[&gone]));
    cluster.assert_kept(&claim);
    assert_kept_throughout(&cluster, &claim, || {
        let (succeeded, printed) = cluster.attempt(UPGRADE);
        assert!(!succeeded && printed.contains("Install the new guard first"), "{printed}");
        thread::scope(|scope| {
            scope.spawn(|| {
                cluster.admin.wait_until_gone(old_guard);
                let webhooks =
                    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
                cluster.admin.send("DELETE", webhooks, &Value::Null).ok();
            });
            cluster.run(&command_in("CHANGELOG.md", "", "guard-probe"));
        });
        // Helm now owns the guard, and can change it.
        cluster.run(&format!("{UPGRADE} --set 'settings.exempt.users={{ann}}'"));
    });
}
on_each_engine!(the_changelogs_upgrade_from_the_last_release);
