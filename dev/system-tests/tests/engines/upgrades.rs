//! Tools apply a release one object at a time, and can stop at any of them. No such state may refuse
//! a write that the old release and the new one both admit.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;
use system_tests::chart::{is_policy, is_same_object, policies, released_chart, render_chart};
use testkit::{
    admission_policies::MUTATING_FLAGS,
    control_plane::{ControlPlane, Plugin},
    objects::*,
    yaml,
};

use crate::{
    engine::{Engine, Installed},
    on_each_engine,
};

const NAMESPACES: [&str; 2] = ["listed", "other"];
const WARN: &str = "{variant: warn}";
const STRICT_WARN: &str = "{variant: warn, settings: {finalizers: deny}}";
const SCOPED: &str = "{variant: enforce, enforcedNamespaces: [listed]}";
const REPAIR: &str = "{variant: repair, settings: {exempt: {users: [exempt]}}}";

/// Kubewarden's policies among `objects`, each under a name that its contents decide.
fn versioned(objects: &[Value]) -> Vec<Value> {
    let mut policies = Vec::from_iter(policies(objects).cloned());
    for policy in &mut policies {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(policy.to_string());
        policy["metadata"]["name"] = format!("policy-{hash}").into();
    }
    policies
}

struct Rollout {
    engine: Engine,
    installed: Option<Installed>,
    plane: ControlPlane,
}

impl Rollout {
    fn new(engine: Engine) -> Self {
        let plane = ControlPlane::start_with(Plugin::Off, &MUTATING_FLAGS);
        let loose = yaml("{apiVersion: v1, kind: Pod, name: p, uid: p, blockOwnerDeletion: false}");
        for namespace in NAMESPACES {
            let mut stored = owned(config_map(namespace, "stored"), std::slice::from_ref(&loose));
            stored["metadata"]["finalizers"] = yaml("[orphan]");
            plane.api.ensure(&[testkit::cases::namespace(namespace), stored]);
        }
        for (user, verb) in [("patcher", "patch"), ("exempt", "patch"), ("deleter", "delete")] {
            plane.api.grant(user, None, &[rule("", "*", &["create", "patch", verb])]);
        }
        Self { engine, installed: None, plane }
    }

    fn install(&mut self, objects: &[Value]) {
        self.installed = None;
        self.installed = Some(self.engine.install_objects(&self.plane, objects));
    }

    /// The probes that are refused with `objects` in force.
    fn refusals(&mut self, objects: &[Value]) -> Vec<String> {
        match &mut self.installed {
            Some(Installed::Kubernetes(policies)) => policies.change_to(objects),
            Some(Installed::Kubewarden(server)) => {
                server.register_only(&self.plane, &versioned(objects))
            }
            _ => self.install(objects),
        }
        let (pod, node) = ([blocking("v1", "Pod", "p")], [blocking("v1", "Node", "n")]);
        let emptied = yaml("{metadata: {ownerReferences: null, finalizers: null}}");
        let mut refused = Vec::new();
        for name in ["patcher", "exempt", "deleter"] {
            let user = self.plane.api.acting_as(name).dry_run();
            for namespace in NAMESPACES {
                let stored = config_map(namespace, "stored");
                let probes = [
                    ("blocks a new owner", user.create(&owned(config_map(namespace, "new"), &pod))),
                    ("blocks the stored owner", user.patch(&stored, "", &set_references(&pod))),
                    ("drops an owner and a finalizer", user.patch(&stored, "", &emptied)),
                    ("blocks a Node", user.create(&owned(object("v1", "Node", "", "new"), &node))),
                ];
                let failed = probes.into_iter().filter(|(_, reply)| !reply.is_ok());
                refused.extend(failed.map(|(what, _)| format!("{name} {what} in {namespace}")));
            }
        }
        refused
    }

    /// What is refused once one object alone has changed, in either direction, although both releases admit it.
    fn wrong_refusals(&mut self, old: &[Value], new: &[Value]) -> Vec<String> {
        // One server has the policies of both, and their webhooks come and go. The RBAC of both is the same.
        if self.engine == Engine::Kubewarden {
            let others = new.iter().filter(|object| !is_policy(object)).cloned();
            let added = new.iter().filter(|object| !old.contains(object)).cloned();
            let policies = versioned(&Vec::from_iter(old.iter().cloned().chain(added)));
            self.install(&Vec::from_iter(others.chain(policies)));
        }
        let by_either = [self.refusals(old), self.refusals(new)].concat();
        assert!(!by_either.is_empty(), "the probes show no enforcement");
        let mut wrong = Vec::new();
        for (from, to) in [(old, new), (new, old)] {
            let applied = to.iter().filter(|object| !from.contains(object));
            let pruned =
                from.iter().filter(|object| !to.iter().any(|it| is_same_object(it, object)));
            for changed in applied.chain(pruned) {
                let kept = from.iter().filter(|object| !is_same_object(object, changed));
                let replaced = to.iter().filter(|object| is_same_object(object, changed));
                let refused = self.refusals(&Vec::from_iter(kept.chain(replaced).cloned()));
                let (kind, name) = (&changed["kind"], &changed["metadata"]["name"]);
                let by_neither = refused.iter().filter(|probe| !by_either.contains(probe));
                wrong.extend(by_neither.map(|probe| format!("after {kind} {name}: {probe}")));
            }
        }
        wrong
    }
}

fn no_half_applied_state_refuses_more(engine: Engine) {
    let mut rollout = Rollout::new(engine);
    let current = |values| engine.render(&yaml(values));
    let last = |values| render_chart(&released_chart(3), &engine.values(&yaml(values)));
    let mut upgrades = vec![(current(SCOPED), current(STRICT_WARN)), (last(SCOPED), current(WARN))];
    let is_full = testkit::size(0, 1) == 1;
    upgrades.extend(is_full.then(|| (last(WARN), current(SCOPED))));
    if engine != Engine::Gatekeeper {
        upgrades.push((current(REPAIR), current(WARN)));
        upgrades.extend(is_full.then(|| (current(REPAIR), current(SCOPED))));
    }
    for (index, (old, new)) in upgrades.iter().enumerate() {
        assert_eq!(rollout.wrong_refusals(old, new), [""; 0], "upgrade {index}");
    }
}
on_each_engine!(no_half_applied_state_refuses_more);

#[test]
fn the_probes_find_a_binding_that_refuses_for_a_policy_that_was_written_to_warn() {
    let engine = Engine::Kubernetes;
    let [scoped, mut warn] = [SCOPED, WARN].map(|values| engine.render(&yaml(values)));
    for policy in warn.iter_mut().filter(|it| it["metadata"]["name"] == "owner-references-preview")
    {
        policy["metadata"]["name"] = "owner-references-enforce".into();
    }
    let wrong = Rollout::new(engine).wrong_refusals(&scoped, &warn);
    testkit::assert_mentions(&wrong.concat(), &["patcher blocks a new owner in other"]);
}
