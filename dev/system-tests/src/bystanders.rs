//! A cluster in which the guard's early refusal has the most to do, and an operator whose writes need the policy server.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use testkit::{
    api::{Api, Reply},
    cases::{definition, namespace, reference_to},
    control_plane::{ControlPlane, Plugin},
    in_parallel, items,
    objects::{blocking, claim, config_map, object, owned, rule, tenant, workload},
    until, yaml,
};

use crate::{
    chart::{is_policy, render_values},
    installation::{EARLY_REFUSAL, Installation},
};

/// Widget is not in `ownerKinds`, so that the API server cannot admit the operator's writes by itself.
const VALUES: &str = "
variant: enforce
policyServer: {image: policy-server}
settings:
  cascadingDeletion: deny
  protectedKinds: [{apiVersion: v1, kind: PersistentVolumeClaim}, {apiVersion: example.com/v2, kind: Backup}]
  ownerKinds: [{apiVersion: example.com/v2, kind: Backup, resource: backups, namespaced: true}]";

/// Where the early refusal runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// The guard is off.
    Nowhere,
    /// On a server of its own, as the chart has it.
    Apart,
    /// On the server of the policies that fail closed. This is the negative control.
    Shared,
}

/// The cluster.
pub struct Bystanders {
    /// Its control plane, with no controllers.
    pub plane: ControlPlane,
    operator: Api,
}

impl Bystanders {
    /// Starts a cluster with this many claims, five for each StatefulSet.
    pub fn start(claims: usize) -> Self {
        let plane = ControlPlane::start(Plugin::Off);
        let (api, kinds) = (
            &plane.api,
            [
                "kind: Widget, plural: widgets",
                "kind: Tenant, plural: tenants, scope: Cluster",
                "kind: Backup, plural: backups, versions: [v1, v2]",
            ],
        );
        api.ensure(&kinds.map(|it| definition(&yaml(&format!("{{group: example.com, {it}}}")))));
        let rules =
            [rule("", "configmaps", &["create"]), rule("*", "widgets/finalizers", &["update"])];
        let operator = tenant(api, "shop", &rules).dry_run();
        api.ensure(&[
            Self::cluster_role(),
            Self::tenant(),
            object("example.com/v1", "Backup", "shop", "b"),
        ]);
        api.grant("janitor", None, &[rule("*", "*", &["delete"])]);
        in_parallel(4, &Vec::from_iter(0..claims / 5), |index| {
            let set = api.create(&workload("StatefulSet", "shop", &format!("db{index}"))).ok();
            for ordinal in 0..5 {
                let claim = claim("shop", &format!("data-db{index}-{ordinal}"));
                api.create(&owned(claim, &[reference_to(&set, false)])).ok();
            }
        });
        Self { plane, operator }
    }

    /// A cluster-scoped object that cannot plausibly own a claim.
    pub fn cluster_role() -> Value {
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "scratch")
    }

    /// A cluster-scoped object for whose deletion the early refusal reads every claim.
    pub fn tenant() -> Value {
        object("example.com/v1", "Tenant", "", "scratch")
    }

    /// Installs the chart, on hosts that serve lists from watches.
    pub fn install(&self, layout: Layout) -> Installation {
        let mut values = yaml(VALUES);
        if layout == Layout::Nowhere {
            values["settings"]["cascadingDeletion"] = "ignore".into();
        }
        let mut objects = render_values(&values);
        if layout == Layout::Shared {
            let is_of_server =
                |it: &mut Value| it["metadata"]["name"] == EARLY_REFUSAL && !is_policy(it);
            let of_server = Vec::from_iter(objects.extract_if(.., is_of_server));
            for object in &mut objects {
                if is_policy(object) {
                    object["spec"]["policyServer"] = "default".into();
                } else if let Some(rules) = object.get_mut("rules").and_then(Value::as_array_mut) {
                    rules.extend(of_server.iter().flat_map(|it| items(&it["rules"])).cloned());
                }
            }
        }
        Installation::with_timeouts(&self.plane, &objects, &["--watch"])
    }

    /// A permitted write. Each has another owner, so that no answer comes from the host's cache.
    pub fn write(&self) -> Reply {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let owner =
            blocking("example.com/v1", "Widget", &format!("w{}", NEXT.fetch_add(1, Relaxed)));
        self.operator.create(&owned(config_map("shop", "c"), &[owner]))
    }

    /// Runs `run` while each of `clients` deletes `object` once a second, as a dry run.
    pub fn while_deleting<T>(&self, object: &Value, clients: u32, run: impl FnOnce() -> T) -> T {
        let (is_over, second) = (&AtomicBool::new(false), Duration::from_secs(1));
        let (janitor, path) =
            (&self.plane.api.acting_as("janitor"), &self.plane.api.path(object, ""));
        thread::scope(|scope| {
            for client in 0..clients {
                scope.spawn(move || {
                    thread::sleep(second * client / clients);
                    while !is_over.load(Relaxed) {
                        let start = Instant::now();
                        janitor.send("DELETE", path, &json!({"dryRun": ["All"]}));
                        thread::sleep(second.saturating_sub(start.elapsed()));
                    }
                });
            }
            thread::sleep(2 * second);
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
            is_over.store(true, Relaxed);
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Creates and deletes this many Namespaces. The test stands in for the namespace controller.
    pub fn churn_namespaces(&self, count: usize) {
        let api = &self.plane.api;
        in_parallel(2, &Vec::from_iter(0..count), |index| {
            let space = namespace(&format!("preview-{index}"));
            api.create(&space).ok();
            let mut terminating = api.delete(&space, "Background").ok();
            terminating["spec"]["finalizers"] = json!([]);
            api.send("PUT", &api.path(&space, "finalize"), &terminating).ok();
        });
    }

    /// Gives the protected kind Backup a conversion webhook whose Service does not exist.
    pub fn break_conversion(&self) {
        let api = &self.plane.api;
        let crd = object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "",
            "backups.example.com",
        );
        let patch = "spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], \
            clientConfig: {service: {namespace: shop, name: gone}}}}}";
        api.patch(&crd, "", &yaml(patch)).ok();
        until("the outage", || {
            !api.get_path("/apis/example.com/v2/namespaces/shop/backups/b").is_ok()
        });
    }

    /// How many watches of claims are open.
    pub fn watches(&self) -> u64 {
        self.plane.count("apiserver_longrunning_requests", "\"persistentvolumeclaims\"")
    }
}
