//! The cases of `policy-tests/cases`: requests with the verdict of Kubernetes' own plugin.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::{Api, Reply},
    documents, eventually, in_parallel,
    rbac::grant,
    text, yaml_files,
};

/// One case. `policy-tests/README.md` describes the fields.
#[derive(Debug, Clone, Deserialize)]
pub struct Case {
    pub name: String,
    /// What `$NS` stood for.
    pub namespace: String,
    #[serde(default)]
    pub crds: Vec<Value>,
    pub user: Requester,
    #[serde(default)]
    pub grants: Vec<Value>,
    pub create: Option<Value>,
    pub existing: Option<Value>,
    pub patch: Option<Value>,
    /// An object that is applied on the server's side, over `existing` if that is set.
    pub apply: Option<Value>,
    #[serde(default)]
    pub subresource: String,
    pub expect: Option<Verdict>,
    #[serde(default)]
    pub mentions: Vec<String>,
}

/// Who makes a case's request.
#[derive(Debug, Clone, Deserialize)]
pub struct Requester {
    pub name: String,
    pub group: Option<String>,
}

/// What the plugin says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Allow,
    DenyFinalizers,
    DenyDelete,
    DenyUnknownKind,
}

impl Verdict {
    /// The verdict in a reply from an API server with the plugin on.
    pub fn of_plugin(reply: &Reply) -> Option<Self> {
        let verdicts = [
            ("cannot set an ownerRef on a resource you can't delete", Self::DenyDelete),
            ("cannot find RESTMapping", Self::DenyUnknownKind),
            ("cannot set blockOwnerDeletion if", Self::DenyFinalizers),
        ];
        let refusal = verdicts.into_iter().find(|(words, _)| reply.message().contains(words));
        reply.is_ok().then_some(Self::Allow).or(refusal.map(|(_, verdict)| verdict))
    }

    /// Whether the policy's `refusal` agrees. The plugin gives its first reason, and the policy all.
    pub fn agrees_with(self, refusal: Option<&str>) -> bool {
        match (self, refusal) {
            (verdict, None) => verdict == Self::Allow,
            (Self::Allow, Some(_)) => false,
            (Self::DenyDelete, Some(message)) => message.contains("verbs: [delete]"),
            (Self::DenyFinalizers, Some(message)) => {
                message.contains("/finalizers], verbs: [update]")
            }
            (Self::DenyUnknownKind, Some(message)) => message.contains("is not served"),
        }
    }
}

/// Every case, each with a namespace of its own.
pub fn all() -> Vec<Case> {
    let written = yaml_files("policy-tests/cases").into_iter().flat_map(|file| documents(&file));
    let cases: Vec<_> = written
        .enumerate()
        .map(|(index, case)| Case::new(&case, &format!("case-{index}")))
        .collect();
    assert!(!cases.is_empty());
    cases
}

/// Stores what the cases need, and waits until the server knows of it.
pub fn install(api: &Api, cases: &[Case]) {
    let definitions: Vec<_> = cases.iter().flat_map(Case::definitions).collect();
    api.ensure(&definitions);
    in_parallel(8, cases, |case| {
        api.ensure(&[namespace(&case.namespace)]);
        api.ensure(&case.rbac());
        match &case.existing {
            Some(object) if object["kind"] == "Namespace" => {
                drop(api.patch(object, "", object).ok())
            }
            Some(object) => drop(eventually("a new kind", || api.create(object).into_result())),
            None => {}
        }
    });
    api.wait_for_rbac();
}

/// Waits until the plugin has learnt of these CustomResourceDefinitions, which takes up to 30 s.
pub fn wait_for_plugin(api: &Api, definitions: &[Value]) {
    let rule = json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]});
    api.grant("plugin-probe", Some("default"), &[rule]);
    for spec in definitions.iter().map(|definition| &definition["spec"]) {
        let version = crate::items(&spec["versions"])
            .iter()
            .find(|version| version["served"] == true)
            .unwrap();
        let probe = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {
            "name": "probe", "namespace": "default",
            "ownerReferences": [{
                "apiVersion": format!("{}/{}", text(&spec["group"]), text(&version["name"])),
                "kind": spec["names"]["kind"], "name": "probe", "uid": "probe", "blockOwnerDeletion": true,
            }],
        }});
        let verdict =
            || Verdict::of_plugin(&api.acting_as("plugin-probe").dry_run().create(&probe));
        crate::until("the plugin to learn of a kind", || {
            verdict() == Some(Verdict::DenyFinalizers)
        });
    }
}

impl Case {
    /// Reads a case, with `namespace` for `$NS`.
    pub fn new(written: &Value, namespace: &str) -> Self {
        let mut case: Value =
            serde_json::from_str(&written.to_string().replace("$NS", namespace)).unwrap();
        case["namespace"] = namespace.into();
        Self::deserialize(&case).unwrap_or_else(|error| panic!("{}: {error}", case["name"]))
    }

    /// Whether the API server shows this request to webhooks.
    pub fn reaches_webhooks(&self) -> bool {
        !text(&self.object()["apiVersion"]).starts_with("admissionregistration.k8s.io/")
    }

    /// The case's CustomResourceDefinitions.
    pub fn definitions(&self) -> Vec<Value> {
        self.crds.iter().map(definition).collect()
    }

    /// The case's roles and bindings.
    pub fn rbac(&self) -> Vec<Value> {
        let mut objects = Vec::new();
        for (cluster_wide, to_group) in [(false, false), (false, true), (true, false), (true, true)]
        {
            let mut rules = self.grants.clone();
            rules.retain_mut(|rule| {
                let mut flag =
                    |name| rule.as_object_mut().unwrap().remove(name) == Some(true.into());
                (flag("clusterWide"), flag("toGroup")) == (cluster_wide, to_group)
            });
            let subject = match (to_group, self.service_account()) {
                (true, _) => json!({"kind": "Group", "name": self.user.group}),
                (false, Some((namespace, name))) => {
                    json!({"kind": "ServiceAccount", "namespace": namespace, "name": name})
                }
                (false, None) => json!({"kind": "User", "name": self.user.name}),
            };
            if !rules.is_empty() {
                let name =
                    format!("{}-{}", self.namespace, if to_group { "group" } else { "user" });
                objects.extend(grant(
                    &name,
                    &subject,
                    (!cluster_wide).then_some(&self.namespace),
                    &rules,
                ));
            }
        }
        objects
    }

    /// The requester's namespace and name, if it is a ServiceAccount.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        self.user.name.strip_prefix("system:serviceaccount:")?.split_once(':')
    }

    /// The object that the requester sends, or that their patch results in.
    pub fn object(&self) -> Value {
        let sent = [&self.apply, &self.create, &self.existing].into_iter().flatten().next();
        let mut object = sent.expect("`apply`, `create` or `existing`").clone();
        if let Some(patch) = &self.patch {
            json_patch::merge(&mut object, patch);
        }
        object
    }

    /// Makes the request as the requester, as a dry run so that it can be made again.
    pub fn send(&self, admin: &Api) -> Reply {
        let api = admin.acting_as(&self.user.name).dry_run();
        let api = self.user.group.as_ref().map_or(api.clone(), |group| api.in_group(group));
        match (&self.existing, &self.patch) {
            _ if self.apply.is_some() => api.apply(&self.object()),
            (Some(existing), Some(patch)) => api.patch(existing, &self.subresource, patch),
            _ => api.create(&self.object()),
        }
    }
}

/// A Namespace.
pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

/// A CustomResourceDefinition from `group`, `kind`, `plural`, `scope`, `versions` and `unserved`.
pub fn definition(short: &Value) -> Value {
    let versions = short.get("versions").cloned().unwrap_or(json!(["v1"]));
    let versions = crate::items(&versions).iter().enumerate().map(|(index, version)| {
        json!({
            "name": version, "storage": index == 0, "served": !crate::items(&short["unserved"]).contains(version),
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        })
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", text(&short["plural"]), text(&short["group"]))},
        "spec": {
            "group": short["group"], "names": {"kind": short["kind"], "plural": short["plural"]},
            "scope": short["scope"].as_str().unwrap_or("Namespaced"), "versions": versions.collect::<Vec<_>>(),
        },
    })
}

/// A reference to a stored object.
pub fn reference_to(owner: &Value, blocking: bool) -> Value {
    json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"],
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "blockOwnerDeletion": blocking,
    })
}
