//! `ownerrefs lint` on a real API server and its real audit log, as docs/rollout.md uses it.

mod deletions;
mod engines;
mod page;
mod replay;
mod vendors;
mod writers;

use std::{fs, io::Write};

use serde_json::{Value, json};
use testkit::{
    api::Api,
    cases::{definition, namespace, reference_to},
    control_plane::{ADMIN, ControlPlane, Plugin},
    items,
    objects::{config_map, object, owned, rule},
    process::{built, command, output},
    rbac::grant,
    text, until,
};

const GROUP: &str = "farm.example";
const API_VERSION: &str = "farm.example/v1";
const KINDS: [(&str, &str); 3] = [("Herd", "herds"), ("Barn", "barns"), ("Silo", "silos")];

/// A cluster with an audit log, the CRDs of [`KINDS`], and the namespaces `busy` and `quiet`.
struct Farm {
    plane: ControlPlane,
    definitions: Vec<Value>,
}

impl Farm {
    fn start(plugin: Plugin, audit_policy: &str) -> Self {
        let mut policy = tempfile::NamedTempFile::new().unwrap();
        policy.write_all(audit_policy.as_bytes()).unwrap();
        let policy = format!("--audit-policy-file={}", policy.keep().unwrap().1.display());
        let plane = ControlPlane::start_with(plugin, &[&policy, "--audit-log-path=audit.log"]);
        fs::remove_file(policy.split_once('=').unwrap().1).unwrap();
        let definitions = KINDS.map(|(kind, plural)| {
            definition(&json!({"group": GROUP, "kind": kind, "plural": plural}))
        });
        plane.api.ensure(&definitions);
        plane.api.ensure(&["busy", "quiet"].map(namespace));
        Self { plane, definitions: definitions.into() }
    }

    /// A client with the token of a ServiceAccount that has `rules` in `namespaces`, or else everywhere.
    fn operator(&self, name: &str, namespaces: &[&str], rules: &[Value]) -> Api {
        let subject = json!({"kind": "ServiceAccount", "name": name, "namespace": "ops"});
        let scopes =
            namespaces.iter().copied().map(Some).chain(namespaces.is_empty().then_some(None));
        scopes.for_each(|scope| self.plane.api.ensure(&grant(name, &subject, scope, rules)));
        self.plane.api.wait_for_rbac();
        self.plane.api.with_token(&self.plane.service_account_token("ops", name))
    }

    /// A blocking reference to an object of `kind` in `namespace`, which is created if need be.
    fn reference(&self, kind: &str, namespace: &str) -> Value {
        let owner = object(API_VERSION, kind, namespace, "main");
        self.plane.api.ensure(std::slice::from_ref(&owner));
        reference_to(&self.plane.api.get(&owner).ok(), true)
    }

    fn service(&self, name: &str, kind: &str, namespace: &str) -> Value {
        let mut service =
            owned(object("v1", "Service", namespace, name), &[self.reference(kind, namespace)]);
        service["spec"] = json!({"clusterIP": "None"});
        service
    }

    /// Runs a command line of the manual in the control plane's folder, once the log is up to date.
    fn shell(&self, line: &str) -> std::process::Output {
        let marker = format!("marker-{}", fastrand::u64(..));
        self.plane.api.create(&config_map("default", &marker)).ok();
        until("the audit log", || {
            fs::read_to_string(self.plane.file("audit.log")).unwrap().contains(&marker)
        });
        let line = line.replace("ownerrefs ", &format!("{} ", built("ownerrefs").display()));
        let mut shell = command("sh");
        shell.current_dir(self.plane.file("")).env("KUBECONFIG", self.plane.kubeconfig(ADMIN));
        shell.env("HOME", self.plane.file("")).args(["-c", &line]).output().unwrap()
    }

    #[track_caller]
    fn report(&self, line: &str) -> Value {
        let ran = self.shell(&format!("{line} -o json"));
        serde_json::from_slice(&ran.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&ran.stderr)))
    }

    fn apply(&self, file: &str) {
        let kubeconfig = self.plane.kubeconfig(ADMIN);
        output(
            command("kubectl")
                .env("HOME", self.plane.file(""))
                .env("KUBECONFIG", kubeconfig)
                .args(["apply", "-f"])
                .arg(self.plane.file(file)),
        );
        self.plane.api.wait_for_rbac();
    }
}

/// An audit policy that logs every write at `level`.
fn writes_at(level: &str) -> String {
    let rules = json!([{"level": level, "verbs": ["create", "update", "patch", "delete"]}]);
    json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string()
}

/// The rules of a controller of `plural` that makes Services.
fn reconciles(plural: &str) -> Vec<Value> {
    vec![
        rule(GROUP, plural, &["get", "list", "watch"]),
        rule(GROUP, &format!("{plural}/status"), &["update"]),
        rule("", "services", &["get", "create", "update", "patch"]),
    ]
}

/// Each grant as `account namespace resource verb`, with `*` for cluster-wide.
fn grants(report: &Value) -> Vec<String> {
    let all = items(&report["findings"]).iter().flat_map(|finding| items(&finding["grants"]));
    let mut described: Vec<_> = all
        .map(|grant| {
            let (account, rule) =
                (text(&grant["user"]).rsplit(':').next().unwrap(), &grant["rule"]);
            let namespace = grant["namespace"].as_str().unwrap_or("*");
            format!(
                "{account} {namespace} {} {}",
                text(&rule["resources"][0]),
                text(&rule["verbs"][0])
            )
        })
        .collect();
    described.sort();
    described
}
