//! No deletion makes the policy server refuse a permitted write. `make bench` has the times.

use system_tests::bystanders::{Bystanders, Layout};
use testkit::{cases::namespace, objects::object, until};

#[test]
fn deletions_of_other_kinds_reach_no_server_and_namespaces_leave_no_watch() {
    let cluster = Bystanders::start(testkit::size(200, 5000));
    let installed = cluster.install(Layout::Apart);
    let (api, early_refusal) = (&cluster.plane.api, installed.early_refusal.as_ref().unwrap());
    let pod = testkit::objects::pod_on_claim(api, "shop", "bare", "data-db0-0");
    let lease = api.create(&object("coordination.k8s.io/v1", "Lease", "shop", "l")).ok();
    let before = early_refusal.reviews();
    for object in [pod, lease, Bystanders::cluster_role()] {
        api.delete(&object, "Background").ok();
    }
    assert_eq!(early_refusal.reviews(), before);

    api.delete(&namespace("shop"), "Background").refusal();
    let (watches, namespaces) = (cluster.watches(), testkit::size(50, 1000));
    cluster.churn_namespaces(namespaces);
    assert!(watches > 0 && early_refusal.reviews() > before + namespaces as u64);
    assert_eq!(cluster.watches(), watches);
    cluster.while_deleting(&Bystanders::tenant(), 20, || {
        (0..20).for_each(|_| drop(cluster.write().ok()))
    });
}

#[test]
fn a_dead_conversion_webhook_stops_writes_only_on_a_shared_server() {
    let cluster = Bystanders::start(0);
    cluster.break_conversion();
    for layout in [Layout::Apart, Layout::Shared] {
        let mut installed = cluster.install(layout);
        let before = installed.early_refusal.as_deref().unwrap_or(&installed).reviews();
        cluster.while_deleting(&Bystanders::tenant(), 2, || {
            let busy = installed.early_refusal.as_deref().unwrap_or(&installed);
            until("both workers to wait for the list", || busy.reviews() >= before + 2);
            match layout {
                Layout::Apart => drop(cluster.write().ok()),
                _ => {
                    // The workers stay busy for as long as the deletions' own webhook waits.
                    let path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/owner-references";
                    let mut configuration = cluster.plane.api.get_path(path).ok();
                    configuration["webhooks"][0]["timeoutSeconds"] = 1.into();
                    cluster.plane.api.send("PUT", path, &configuration).ok();
                    until("a refused write", || cluster.write().message().contains("failed calling webhook"));
                }
            }
            installed.stop_host();
        });
    }
}
